version: "2"
run:
  build-tags: [long]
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
        told-the-time:
          files: ["**/control/**", "**/advise/**", "**/insight/**", "**/train/**", "!$test"]
          deny:
            - {pkg: os, desc: these touch no file}
            - {pkg: net, desc: these touch no network}
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [stormbridge]
