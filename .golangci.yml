version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        deterministic:
          list-mode: strict
          files: ["**/fsm/**", "!**/fsm/fsmtest/**", "!$test"]
          allow:
            - bytes$
            - cmp$
            - crypto/sha1$
            - crypto/sha256$
            - crypto/subtle$
            - encoding/
            - errors$
            - fmt$
            - hash/crc32$
            - hash/crc64$
            - io$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - math/rand/v2$
            - slices$
            - sort$
            - strconv$
            - strings$
            - sync$
            - sync/atomic$
            - unicode/utf8$
            - github.com/tenuredb/tenure/fsm
            - github.com/tidwall/btree$
            - github.com/zeebo/xxh3$
        persistence:
          files: ["**/persistence/**"]
          deny:
            - { pkg: github.com/tenuredb/tenure/raftnode, desc: imports point one way }
            - { pkg: github.com/tenuredb/tenure/protocol, desc: imports point one way }
        raftnode:
          files: ["**/raftnode/**"]
          deny:
            - { pkg: github.com/tenuredb/tenure/protocol, desc: imports point one way }
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^rand\.(Int|Uint|Float|N$|Perm|Shuffle|Norm|Exp)
          msg: the state machine draws only from the seed in the entry
    gocognit:
      min-complexity: 30
    staticcheck:
      # ST1005: error replies are Redis's sentences, word for word.
      checks: [all, -ST1005, -QF1008]
    revive:
      enable-default-rules: true
      rules:
        - { name: error-strings, disabled: true }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^fsm/

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
