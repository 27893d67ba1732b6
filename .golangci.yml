version: "2"
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - wastedassign
  settings:
    depguard:
      rules:
        pure-core:
          files: ["**/cluster/**", "**/simulator/**", "**/policy/**", "**/scheduler/**", "!$test"]
          deny:
            - {pkg: os, desc: the core touches no file}
            - {pkg: net, desc: the core touches no network}
            - {pkg: time, desc: the core has no clock}
            - {pkg: stormbridge/bridge, desc: imports run one way}
            - {pkg: stormbridge/nimbusclient, desc: imports run one way}
        told-the-time:
          files: ["**/control/**", "**/advise/**", "**/insight/**", "**/train/**", "!$test"]
          deny:
            - {pkg: os, desc: these touch no file}
            - {pkg: net, desc: these touch no network}
            - {pkg: stormbridge/bridge, desc: imports run one way}
            - {pkg: stormbridge/nimbusclient, desc: imports run one way}
        product:
          files: ["!**/testbed/**"]
          deny:
            - {pkg: stormbridge/testbed, desc: the testbed is never shipped}
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [stormbridge]
