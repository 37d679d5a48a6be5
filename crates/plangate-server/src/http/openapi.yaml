# `Plan`, `Report` and their parts are added from the types themselves when the document is served.
openapi: 3.1.0
info:
  title: plangate
  description: >-
    Agents check and submit plans, people decide, and the server runs what was approved. An agent's token sees only
    its own runs; an operation with `x-role: approver` refuses it. An auditor's reads all that an approver's does.
security: [{token: []}]

paths:
  /api/tools:
    get:
      operationId: listTools
      summary: What a plan may call, with schemas and effects
      responses:
        "200":
          description: The tools that the policy allows.
          content:
            application/json:
              schema:
                type: object
                required: [tools]
                properties:
                  tools: {type: array, items: {type: object, required: [name, inputSchema, effect]}}
                  missing_servers:
                    description: For each MCP server that is down, why. Its tools are not in the list.
                    type: object
                    additionalProperties: {type: string}
        default: &problem {$ref: "#/components/responses/Problem"}
  /api/check:
    post:
      operationId: check
      summary: Check a plan; nothing is recorded
      requestBody: &plan
        description: The plan, in any form that `plangate check` reads.
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Plan"}}
          application/yaml: {schema: {$ref: "#/components/schemas/Plan"}}
      responses:
        "200":
          description: The verdict, valid or not.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: *problem
  /api/runs:
    post:
      operationId: submit
      summary: Hand in a plan, which starts once it is approved
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}, description: The same key gives the same run.}
        - {name: traceparent, in: header, schema: {type: string}, description: The trace that the run is a part of.}
        - {name: again, in: query, schema: {type: boolean}, description: Make a new run though the plan's last one is unfinished.}
        - {name: rehearse, in: query, schema: {type: boolean}, description: Try it on a private view of the workspace first.}
      requestBody: *plan
      responses:
        "202":
          description: The run is on disk.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Run"
                  - {type: object, required: [report], properties: {report: {$ref: "#/components/schemas/Report"}}}
        default: *problem
    get:
      operationId: listRuns
      summary: Runs, the latest first
      parameters:
        - {name: status, in: query, explode: false, schema: {type: array, items: {$ref: "#/components/schemas/RunStatus"}}}
        - {name: q, in: query, schema: {type: string}, description: "Words in the id, title, people or first calls."}
        - {name: agent, in: query, schema: {type: string}, description: Who handed it in.}
        - {name: approver, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: plans_only, in: query, schema: {type: boolean}, description: Leave out the calls of sessions.}
        - {name: before, in: query, schema: {type: integer}, description: The `next` of the page before.}
        - {name: limit, in: query, schema: {type: integer, default: 50, minimum: 1, maximum: 500}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [runs, next]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Listing"}}
                  next: {type: [integer, "null"]}
        default: *problem
  /api/runs/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRun
      summary: Where a run stands
      parameters:
        - {name: wait, in: query, schema: {type: number, maximum: 50}, description: Seconds to wait for the status to change.}
      responses: &run
        "200":
          description: Where the run stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: *problem
  /api/runs/{id}/review:
    parameters: *id
    get:
      operationId: review
      summary: All that a reviewer needs, with the digest to approve
      x-role: approver
      responses:
        "200":
          description: The run, its plan, and what each step will do.
          content: {application/json: {schema: {$ref: "#/components/schemas/Review"}}}
        default: *problem
  /api/runs/{id}/diff:
    parameters: *id
    get:
      operationId: diff
      summary: What the run will change in files if it waits to start, or else what it has changed
      x-role: approver
      responses: &diff
        "200":
          description: The changes, with secrets masked.
          content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
        default: *problem
  /api/runs/{id}/events:
    parameters: *id
    get:
      operationId: events
      summary: The run's journal as server-sent events, until the run is finished
      parameters:
        - {name: after, in: query, schema: {type: integer}, description: Leave out the records up to this number.}
        - {name: Last-Event-ID, in: header, schema: {type: integer}, description: The same.}
      responses:
        "200":
          description: >-
            A `record` event is one record of the journal, with `seq`, `at` and `kind`. After each batch, a `progress`
            event has the run's `status` and that of the `steps` that the batch was about. With `more`, the next has further steps. A large result is left
            out, and `result_omitted` says so.
          content: {text/event-stream: {schema: {type: string}}}
        default: *problem
  /api/runs/{id}/approve:
    parameters: *id
    post:
      operationId: approve
      summary: Approve the run, and start it
      x-role: approver
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [digest]
              properties: {digest: {type: string, description: The digest of the review that was read.}}
      responses: *run
  /api/runs/{id}/reject:
    parameters: *id
    post:
      operationId: reject
      summary: Refuse the run for good
      x-role: approver
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [reason], properties: {reason: {type: string, minLength: 1}}}
      responses: *run
  /api/runs/{id}/cancel:
    parameters: *id
    post:
      operationId: cancel
      summary: Start no more calls; those under way finish
      responses: *run
  /api/runs/{id}/resolve:
    parameters: *id
    post:
      operationId: resolve
      summary: Settle a step in review, and go on with the run
      x-role: approver
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [step, resolution]
              properties:
                step: {type: string}
                resolution: {enum: [done, retry, failed, accept]}
                result: {description: "With `done`, the result that later steps get."}
      responses: *run
  /api/runs/{id}/rollback:
    parameters: *id
    post:
      operationId: rollBack
      summary: Undo the completed steps, latest first
      x-role: approver
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                to: {type: string, description: The last step to keep.}
                skip: {type: array, items: {type: string}, description: The steps to leave standing.}
                force: {type: boolean, description: "Put back files that have changed since, and keep copies of them."}
      responses: *run
  /api/runs/{id}/resume:
    parameters: *id
    post:
      operationId: resume
      summary: Go on with a run that failed, was cancelled or lost its process
      x-role: approver
      responses: *run
  /api/runs/{id}/steps/{step}/result:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
      - {name: step, in: path, required: true, schema: {type: string}}
    get:
      operationId: getResult
      summary: One step's whole result
      responses:
        "200": {description: "The result, with secrets masked.", content: {application/json: {schema: {}}}}
        default: *problem
  /api/sessions:
    get:
      operationId: listSessions
      summary: Sessions, the one with the latest call first
      x-role: approver
      parameters: [{name: limit, in: query, schema: {type: integer, default: 50}}]
      responses:
        "200":
          description: As `plangate sessions` gives them.
          content: {application/json: {schema: {type: object, required: [sessions]}}}
        default: *problem
  /api/sessions/{name}:
    parameters: &name [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getSession
      summary: A session's latest calls, refused ones too
      x-role: approver
      parameters: [{name: limit, in: query, schema: {type: integer, default: 200}}]
      responses:
        "200":
          description: The calls in order, without large results, and how many came `earlier`.
          content: {application/json: {schema: {type: object, required: [session, earlier, calls]}}}
        default: *problem
  /api/sessions/{name}/diff:
    parameters: *name
    get:
      operationId: sessionDiff
      summary: What a session's calls have changed in files
      x-role: approver
      responses: *diff
  /api/sessions/{name}/rollback:
    parameters: *name
    post:
      operationId: rollBackSession
      summary: Cancel a session's waiting calls and undo the others, latest first
      x-role: approver
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                skip: {type: array, items: {type: string}, description: The runs to leave standing.}
                force: {type: boolean, description: "Put back files that have changed since, and keep copies of them."}
      responses:
        "200":
          description: What was undone, and what stands.
          content: {application/json: {schema: {type: object, required: [cancelled, undone, standing]}}}
        default: *problem
  /api/session:
    get:
      operationId: whoAmI
      summary: The token's name and role
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                required: [name, role]
                properties: {name: {type: string}, role: {enum: [agent, approver, auditor]}}
        default: *problem
    post:
      operationId: signIn
      summary: Sign a browser in
      x-role: approver
      responses:
        "200":
          description: Sets a cookie, which counts only together with `key` in a `Plangate-Session` header.
          content: {application/json: {schema: {type: object, required: [key], properties: {key: {type: string}}}}}
        default: *problem
    delete:
      operationId: signOut
      summary: Sign a browser out
      responses:
        "204": {description: The cookie is removed.}
        default: *problem
  /mcp:
    post:
      operationId: mcp
      summary: The MCP server, over streamable HTTP
      responses:
        "200": {description: A JSON-RPC answer.}
        default: *problem
  /proxy:
    post:
      operationId: proxy
      summary: The policy's own tools over streamable HTTP, each call judged as one of the token's session
      parameters:
        - {name: Plangate-Session, in: header, description: Divides the token's session., schema: {type: string}}
      responses:
        "200": {description: A JSON-RPC answer or a stream of progress that ends with one.}
        "202": {description: A notification was taken.}
        default: *problem
  /health:
    get:
      operationId: health
      summary: Whether the server can read its store
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {type: object, required: [status, version]}}}
        default: *problem
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      responses:
        "200": {description: "Runs, findings, calls, waits for approval and answers.", content: {text/plain: {schema: {type: string}}}}
        default: *problem
  /openapi.json:
    get:
      operationId: openApi
      summary: This document
      responses:
        "200": {description: OpenAPI 3.1., content: {application/json: {schema: {type: object}}}}
        default: *problem

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From `plangate token create`.}
  responses:
    Problem:
      description: The request was turned down.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    Problem:
      type: object
      required: [code, error]
      properties:
        code:
          enum: [bad_request, unauthorized, forbidden, own_plan, signature_needed, not_found, refused, stale_digest,
                 unfinished_run, key_reused, files_changed, too_large, too_slow, invalid_plan, too_many, internal, unavailable]
        error: {type: string}
        report: {$ref: "#/components/schemas/Report"}
    RunStatus:
      enum:
        [pending, approved, rejected, running, completed, failed, cancelled, needs_review, rolled_back, partly_rolled_back]
    Run:
      type: object
      required: [version, run_id, status, steps]
      properties:
        version: {const: 1}
        run_id: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        reason: {type: string, description: "Why it was rejected, or must be approved again."}
        stalled: {type: [string, "null"], description: Why this server cannot go on with it.}
        standing:
          type: array
          description: The steps that its rollback was to reverse, and whose effects may still stand.
          items:
            type: object
            required: [id, reason]
            properties:
              id: {type: string}
              reason: {enum: [no_undo, beyond_workspace, in_doubt, skipped, undo_failed, not_reached]}
        without_undo: {type: array, items: {type: string}, description: Those of them that have no undo.}
        kept: {type: string, description: The folder in which its rollback has kept what it overwrote.}
        steps:
          type: array
          items:
            type: object
            required: [id, status, attempts, result, error]
            properties:
              id: {type: string}
              status: {enum: [pending, running, completed, failed, skipped, needs_review, rolled_back]}
              attempts: {type: integer}
              result: {}
              result_omitted: {type: boolean, description: "In a review, whether a result is left out for its size."}
              in_loop: {type: string, description: The loop that it is a part of.}
              error: {type: [string, "null"]}
              in_doubt: {type: boolean, description: "A write that has not completed, but may have had its effect."}
    Review:
      allOf:
        - $ref: "#/components/schemas/Run"
        - type: object
          required: [digest, seq, plan, report, sheet, outline, doubts]
          properties:
            digest: {type: string}
            seq: {type: integer, description: The number of the run's latest record.}
            plan: {$ref: "#/components/schemas/Plan"}
            report: {$ref: "#/components/schemas/Report"}
            sheet: {type: object, description: "Each step's call and undo or, with `rollback`, the undo calls to approve."}
            outline: {type: object, description: The order of the steps and the flow of data between them.}
            marks: {type: array, items: {type: object}, description: Values with a role or a part that the run fills in.}
            diff: {$ref: "#/components/schemas/Diff"}
            diff_error: {type: string, description: Why the changes that an approval covers cannot be shown.}
            payments: {type: object, description: "The totals, the payees and the largest amounts, in words."}
            budgets: {type: array, items: {type: object}, description: What is left of the budgets that it draws on.}
            earlier_run: {type: [object, "null"], description: The latest run of the same plan in the last week.}
            why_held: {type: [string, "null"], description: Why a run with no warning waits for approval.}
            can_resume: {type: boolean}
            doubts: {type: array, items: {type: object}, description: The calls that wait to be resolved.}
            quorum: {type: [integer, "null"], description: "How many principals must sign, if only signatures count."}
    Diff:
      type: object
      required: [version, changes, notes, outputs, patch]
      properties:
        version: {const: 1}
        changes:
          type: array
          items:
            type: object
            required: [path, step, kind, hunks]
            properties:
              path: {type: string}
              step: {type: string}
              kind: {enum: [added, changed, deleted]}
              remark: {type: string}
              hunks: {type: string}
        notes: {type: array, items: {type: object, required: [step, text]}, description: What a patch cannot say.}
        outputs: {type: array, items: {type: object, required: [step, result]}, description: What each step gave in the rehearsal.}
        patch: {type: string, description: "All the changes, as `git apply` takes them."}
    Listing:
      type: object
      required: [number, run_id, status, title, steps, submitter, created_at, updated_at]
      properties:
        number: {type: integer}
        run_id: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        title: {type: [string, "null"]}
        steps: {type: integer}
        submitter: {type: [string, "null"]}
        approver: {type: string}
        activity: {enum: [interrupted, cancelling, rolling_back], description: More about a run that is running.}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
