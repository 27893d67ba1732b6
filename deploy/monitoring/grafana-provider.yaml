apiVersion: 1
providers: [{name: stormbridge, type: file, options: {path: /dashboards}}]
