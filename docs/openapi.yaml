components:
  schemas:
    Advice:
      additionalProperties: false
      properties:
        config:
          additionalProperties:
            format: double
            type: number
          type: object
        do:
          type: string
        executors:
          additionalProperties:
            format: int64
            type: integer
          type: object
        gain:
          format: double
          type: number
        hosts:
          items:
            type: string
          type:
            - array
            - "null"
        reason:
          type: string
        reason_code:
          type: string
        saves_cpu:
          format: double
          type: number
        saves_per_hour:
          format: double
          type: number
        topologies:
          items:
            type: string
          type:
            - array
            - "null"
        topology:
          type: string
      required:
        - do
      type: object
    Answer:
      additionalProperties: false
      properties:
        topologies:
          items:
            $ref: "#/components/schemas/Effect"
          type:
            - array
            - "null"
        unaffected:
          format: int64
          type: integer
      required:
        - topologies
        - unaffected
      type: object
    ApplyOrder:
      additionalProperties: false
      properties:
        accept_loss:
          description: The topology's name, if it may lose tuples or state
          items:
            type: string
          type:
            - array
            - "null"
        by:
          description: Who gives it, for the log
          maxLength: 200
          type: string
        plan:
          type: string
        why:
          description: Why, for the log
          maxLength: 1000
          type: string
      required:
        - plan
      type: object
    BackupCost:
      additionalProperties: false
      properties:
        commit_ms:
          format: double
          type: number
        restore_secs:
          format: double
          type: number
      required:
        - commit_ms
        - restore_secs
      type: object
    Check:
      additionalProperties: false
      properties:
        name:
          type: string
        text:
          type: string
        verdict:
          enum:
            - ok
            - warning
            - fault
          type: string
      required:
        - name
        - verdict
        - text
      type: object
    Done:
      additionalProperties: false
      properties:
        hosts:
          items:
            type: string
          type:
            - array
            - "null"
        messages:
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - messages
      type: object
    Effect:
      additionalProperties: false
      properties:
        proposal:
          $ref: "#/components/schemas/Move"
        reason:
          type: string
        reason_code:
          type: string
        restarts:
          format: int64
          type: integer
        simulated:
          $ref: "#/components/schemas/Prediction"
        simulated_before:
          $ref: "#/components/schemas/Prediction"
        started:
          format: int64
          type: integer
        topology:
          type: string
      required:
        - topology
        - started
        - restarts
      type: object
    ErrorDetail:
      additionalProperties: false
      properties:
        location:
          description: Where the error occurred, e.g. 'body.items[3].tags' or 'path.thing-id'
          type: string
        message:
          description: Error message text
          type: string
        value:
          description: The value at the given location
      type: object
    ErrorModel:
      additionalProperties: false
      properties:
        detail:
          description: A human-readable explanation specific to this occurrence of the problem.
          examples:
            - Property foo is required but is missing.
          type: string
        errors:
          description: Optional list of individual error details
          items:
            $ref: "#/components/schemas/ErrorDetail"
          type:
            - array
            - "null"
        instance:
          description: A URI reference that identifies the specific occurrence of the problem.
          examples:
            - https://example.com/error-log/abc123
          format: uri
          type: string
        status:
          description: HTTP status code
          examples:
            - 400
          format: int64
          type: integer
        title:
          description: A short, human-readable summary of the problem type. This value should not change between occurrences of the error.
          examples:
            - Bad Request
          type: string
        type:
          default: about:blank
          description: A URI reference to human-readable documentation for the error.
          examples:
            - https://example.com/errors/example
          format: uri
          type: string
      type: object
    Event:
      additionalProperties: false
      properties:
        fields:
          additionalProperties:
            type: string
          type: object
        level:
          type: string
        msg:
          type: string
        time:
          format: date-time
          type: string
      required:
        - time
        - level
        - msg
        - fields
      type: object
    Explanation:
      additionalProperties: false
      properties:
        answers:
          items:
            $ref: "#/components/schemas/Finding"
          type:
            - array
            - "null"
        host:
          $ref: "#/components/schemas/Host"
        topology:
          $ref: "#/components/schemas/Topology"
        workers:
          items:
            $ref: "#/components/schemas/Running"
          type:
            - array
            - "null"
      required:
        - answers
        - workers
      type: object
    Finding:
      additionalProperties: false
      properties:
        question:
          type: string
        reason:
          type: string
        reason_code:
          type: string
      required:
        - question
      type: object
    Host:
      additionalProperties: false
      properties:
        cpu:
          format: double
          type: number
        name:
          type: string
        order:
          $ref: "#/components/schemas/Note"
        price_per_hour:
          format: double
          type: number
        rack:
          type: string
        slots:
          format: int64
          type: integer
        stalled:
          additionalProperties:
            $ref: "#/components/schemas/Reason"
          type: object
        state:
          enum:
            - open
            - cordoned
            - draining
            - drained
            - quarantined
            - blacklisted
            - gone
          type: string
        usable_cpu:
          format: double
          type: number
        workers:
          format: int64
          type: integer
      required:
        - name
        - state
        - workers
        - slots
        - cpu
        - usable_cpu
        - price_per_hour
      type: object
    HostOrder:
      additionalProperties: false
      properties:
        accept_loss:
          description: "For a drain: the topologies that may lose tuples or state"
          items:
            type: string
          type:
            - array
            - "null"
        by:
          description: Who gives it, for the log
          maxLength: 200
          type: string
        hosts:
          items:
            type: string
          maxItems: 10000
          minItems: 1
          type:
            - array
            - "null"
        why:
          description: Why, for the log
          maxLength: 1000
          type: string
      required:
        - hosts
      type: object
    Limit:
      additionalProperties: false
      properties:
        kind:
          type: string
        where:
          type: string
      required:
        - kind
      type: object
    ModeOrder:
      additionalProperties: false
      properties:
        by:
          description: Who gives it, for the log
          maxLength: 200
          type: string
        mode:
          description: propose, auto, or configured for that of its conf
          type: string
        topology:
          type: string
        why:
          description: Why, for the log
          maxLength: 1000
          type: string
      required:
        - topology
        - mode
      type: object
    Move:
      additionalProperties: false
      properties:
        at_risk:
          type: string
        cause:
          type: string
        hosts:
          additionalProperties:
            type: string
          type: object
        id:
          type: string
        loses:
          type: string
        shape:
          type: string
        simulated:
          $ref: "#/components/schemas/Prediction"
        simulated_before:
          $ref: "#/components/schemas/Prediction"
        start:
          items:
            $ref: "#/components/schemas/Worker"
          type:
            - array
            - "null"
        step:
          type: boolean
        stop:
          items:
            $ref: "#/components/schemas/Worker"
          type:
            - array
            - "null"
        topology:
          type: string
        topology_id:
          type: string
        why:
          type: string
      required:
        - id
        - topology_id
        - topology
        - cause
        - why
        - stop
        - start
        - hosts
        - simulated_before
        - simulated
        - shape
      type: object
    Note:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        by:
          type: string
        why:
          type: string
      type: object
    Outcome:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        drained:
          type: string
        pause_secs:
          format: double
          type: number
        plan:
          type: string
        reason:
          type: string
        reason_code:
          type: string
        restarts:
          format: int64
          type: integer
        topology:
          type: string
      required:
        - plan
        - topology
        - at
        - restarts
        - pause_secs
      type: object
    PauseOrder:
      additionalProperties: false
      properties:
        by:
          description: Who gives it, for the log
          maxLength: 200
          type: string
        topology:
          description: "Default: the whole cluster"
          type: string
        why:
          description: Why, for the log
          maxLength: 1000
          type: string
      type: object
    PinOrder:
      additionalProperties: false
      properties:
        by:
          description: Who gives it, for the log
          maxLength: 200
          type: string
        components:
          description: "Default: all"
          items:
            type: string
          type:
            - array
            - "null"
        topology:
          type: string
        why:
          description: Why, for the log
          maxLength: 1000
          type: string
      required:
        - topology
      type: object
    Prediction:
      additionalProperties: false
      properties:
        across_racks:
          format: double
          type: number
        across_supervisors:
          format: double
          type: number
        across_workers:
          format: double
          type: number
        headroom:
          format: double
          type: number
        latency_ms:
          format: double
          type: number
        limit:
          $ref: "#/components/schemas/Limit"
        overloaded_executors:
          format: int64
          type: integer
        price_per_hour:
          format: double
          type: number
        starved_executors:
          format: int64
          type: integer
      required:
        - headroom
        - overloaded_executors
        - starved_executors
        - latency_ms
        - across_workers
        - across_supervisors
        - across_racks
        - price_per_hour
      type: object
    Progress:
      additionalProperties: false
      properties:
        cause:
          type: string
        outcome:
          $ref: "#/components/schemas/Outcome"
        plan:
          type: string
        step:
          type: string
        step_at:
          format: date-time
          type: string
        topology:
          type: string
      required:
        - plan
        - topology
      type: object
    Reason:
      additionalProperties: false
      properties:
        reason:
          type: string
        reason_code:
          type: string
      type: object
    Replay:
      additionalProperties: false
      properties:
        logged: {}
        result: {}
        same:
          type: boolean
        version:
          type: string
      required:
        - same
        - version
        - result
      type: object
    Running:
      additionalProperties: false
      properties:
        cpu:
          format: double
          type: number
        executors:
          type: string
        host:
          type: string
        port:
          format: int64
          type: integer
        topology:
          type: string
      required:
        - topology
        - host
        - port
        - executors
        - cpu
      type: object
    Status:
      additionalProperties: false
      properties:
        faults:
          additionalProperties:
            type: string
          type: object
        frozen:
          $ref: "#/components/schemas/Reason"
        host_count:
          format: int64
          type: integer
        hosts:
          items:
            $ref: "#/components/schemas/Host"
          type:
            - array
            - "null"
        last_move:
          $ref: "#/components/schemas/Outcome"
        mode:
          type: string
        moving:
          $ref: "#/components/schemas/Progress"
        needs_attention:
          type: boolean
        paused:
          $ref: "#/components/schemas/Note"
        price_per_hour:
          format: double
          type: number
        rules:
          type: string
        topologies:
          items:
            $ref: "#/components/schemas/Topology"
          type:
            - array
            - "null"
        worker_count:
          format: int64
          type: integer
      required:
        - mode
        - rules
        - needs_attention
        - host_count
        - worker_count
        - price_per_hour
        - topologies
        - hosts
      type: object
    Topology:
      additionalProperties: false
      properties:
        backup_warnings:
          items:
            $ref: "#/components/schemas/Reason"
          type:
            - array
            - "null"
        basis:
          $ref: "#/components/schemas/Reason"
        copies:
          type: string
        id:
          type: string
        mode:
          type: string
        name:
          type: string
        not_moved:
          $ref: "#/components/schemas/Reason"
        not_placed:
          $ref: "#/components/schemas/Reason"
        paused:
          $ref: "#/components/schemas/Note"
        pins:
          additionalProperties:
            items:
              type: string
            type:
              - array
              - "null"
          type: object
        proposal:
          $ref: "#/components/schemas/Move"
        simulated:
          $ref: "#/components/schemas/Prediction"
        simulated_backups:
          $ref: "#/components/schemas/BackupCost"
        summary:
          type: string
        unplaced_executors:
          format: int64
          type: integer
        warnings:
          items:
            $ref: "#/components/schemas/Reason"
          type:
            - array
            - "null"
      required:
        - name
        - id
        - mode
        - summary
        - unplaced_executors
        - basis
      type: object
    Worker:
      additionalProperties: false
      properties:
        executors:
          additionalProperties:
            items:
              format: int64
              type: integer
            type:
              - array
              - "null"
          type: object
        port:
          format: int64
          type: integer
        supervisor:
          type: string
      required:
        - executors
        - supervisor
        - port
      type: object
  securitySchemes:
    token:
      scheme: bearer
      type: http
info:
  description: Writes always need a token. Reads need one if stormbridge.token.file is set. An unknown name gets 404, an order that is refused 409, and a daemon that Nimbus is not calling 503.
  title: stormbridge
  version: "1"
openapi: 3.1.0
paths:
  /v1/advise:
    get:
      operationId: advise
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Advice"
                type:
                  - array
                  - "null"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: What placement cannot cure
  /v1/apply:
    post:
      operationId: apply
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ApplyOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Start a proposed move
  /v1/cordon:
    post:
      operationId: cordon
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Close hosts to new workers
  /v1/doctor:
    get:
      operationId: doctor
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Check"
                type:
                  - array
                  - "null"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: Check the install, as the daemon's host sees it
  /v1/drain:
    post:
      operationId: drain
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Close hosts, and move their workers off
  /v1/explain:
    get:
      operationId: explain
      parameters:
        - description: A topology or a host
          explode: false
          in: query
          name: name
          required: true
          schema:
            description: A topology or a host
            type: string
        - description: Such as parse[0]
          explode: false
          in: query
          name: executor
          schema:
            description: Such as parse[0]
            type: string
        - description: The name is a host's, even if a topology has it too
          explode: false
          in: query
          name: host
          schema:
            description: The name is a host's, even if a topology has it too
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Explanation"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: Why a topology, an executor or a host is as it is
  /v1/history:
    get:
      operationId: history
      parameters:
        - description: A topology or a host
          explode: false
          in: query
          name: name
          schema:
            description: A topology or a host
            type: string
        - explode: false
          in: query
          name: count
          schema:
            default: 50
            format: int64
            maximum: 10000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Event"
                type:
                  - array
                  - "null"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: The last events of this daemon's assignment log
  /v1/mode:
    post:
      operationId: mode
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ModeOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Change a running topology's mode
  /v1/moves/{plan}:
    get:
      operationId: moves
      parameters:
        - in: path
          name: plan
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Progress"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: How far a move has come
  /v1/pause:
    post:
      operationId: pause
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PauseOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Stop moves; repairs go on
  /v1/pin:
    post:
      operationId: pin
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PinOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Hold components to their hosts
  /v1/plan:
    get:
      operationId: plan
      responses:
        "200":
          content:
            application/json:
              schema:
                items:
                  $ref: "#/components/schemas/Topology"
                type:
                  - array
                  - "null"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: Each topology's proposal, or why it has none
  /v1/replay/{plan}:
    get:
      operationId: replay
      parameters:
        - in: path
          name: plan
          required: true
          schema:
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Replay"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: Make a logged decision again, from its snapshot
  /v1/resume:
    post:
      operationId: resume
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PauseOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Let moves go on, and lift a freeze
  /v1/status:
    get:
      operationId: status
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: The cluster in brief
  /v1/uncordon:
    post:
      operationId: uncordon
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/HostOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Open hosts, and end their drain
  /v1/unpin:
    post:
      operationId: unpin
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/PinOrder"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Done"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
      summary: Let components go
  /v1/what-if:
    get:
      operationId: what-if
      parameters:
        - explode: true
          in: query
          name: lose_host
          schema:
            items:
              type: string
            type:
              - array
              - "null"
        - explode: true
          in: query
          name: lose_rack
          schema:
            items:
              type: string
            type:
              - array
              - "null"
        - description: Further supervisors
          explode: false
          in: query
          name: add
          schema:
            description: Further supervisors
            format: int64
            type: integer
        - description: "The host that they are like. Default: the largest"
          explode: false
          in: query
          name: like
          schema:
            description: "The host that they are like. Default: the largest"
            type: string
        - description: A factor on all input
          explode: false
          in: query
          name: load
          schema:
            description: A factor on all input
            format: double
            type: number
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/ErrorModel"
          description: Error
      security:
        - token: []
        - {}
      summary: Simulate a lost host or rack, more machines or more load
