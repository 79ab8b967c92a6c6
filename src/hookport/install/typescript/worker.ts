// The bridges' end of hookport's worker protocol, version 1. It uses no API of any one host.

export type Fields = Record<string, any>

/** What `hookport install` recorded. */
export type Installed = {
  policy: string | null
  scope: string
  argv: string[]
  /** The events to refuse when the worker gives no answer. */
  closed: string[]
  /** How the user switches the guard off. */
  wayOut: string
  /** The events that command entries answer in the bridge's place. */
  leftToEntries?: string[]
  /** How the entries that a mod stands in for begin, with EVENT for the event. */
  entry?: string
  /** Whether the relay has nothing to do in a session that has those entries. */
  hidesRelay?: boolean
  /** How long the launcher may take to start a worker, if it may have to build an environment. */
  startSeconds?: number
  format?: number
}

export type Request = { event: string; input: Fields; base?: Fields; seconds?: number }

/** `refusal` is set when there is no answer and the event must be denied for that. */
export type Outcome = { answer: Fields; refusal?: string }

export type Child = { send(text: string): Promise<void>; kill(): void }
export type Listener = {
  stdout(text: string): void
  stderr(text: string): void
  ended(how: string): void
}
export type Host = {
  start(argv: string[], listener: Listener): Promise<Child>
  tell(text: string): void
  late(session: string, context: string[], wake: boolean): void
}

const SILENT_TICKS = 15
const SEND_UNITS = 1_000_000 // at most 3 MB as UTF-8; a mod may send 4 MiB at once
const STDERR_KEPT = 6000 // enough for the whole traceback of a stuck rule

/** One worker process. */
export class Connection implements Listener {
  isOver = false
  private waiting = new Map<number, (reply: Fields) => void>()
  private child: Promise<Child>
  private sending: Promise<unknown> = Promise.resolve()
  private unfinished = ''
  private errors = ''
  private silence = 0

  constructor(
    start: (listener: Listener) => Promise<Child>,
    private name: string,
    private onMessage: (message: Fields) => void,
    private onEnd: () => void,
    private patience = SILENT_TICKS,
  ) {
    this.child = start(this)
    this.child.catch(error => this.ended(`could not start (${error?.message ?? error})`))
  }

  ask(id: number, request: Request): Promise<Fields> {
    const line = JSON.stringify({ v: 1, id, ...request })
    return new Promise(resolve => {
      this.waiting.set(id, resolve)
      this.send(line)
    })
  }

  cancel(id: number) {
    if (this.waiting.has(id)) this.send(JSON.stringify({ v: 1, id, cancel: true }))
  }

  private send(line: string) {
    const text = `${line}\n`
    // A failed send means that the worker is gone, which its exit or its silence reports.
    this.sending = this.sending
      .then(async () => {
        const child = await this.child
        for (let start = 0, end; start < text.length; start = end) {
          end = start + SEND_UNITS
          if ((text.charCodeAt(end) & 0xfc00) === 0xdc00) end++ // not through an emoji
          await child.send(text.slice(start, end))
        }
      })
      .catch(() => {})
  }

  stdout(text: string) {
    this.silence = 0
    this.patience = SILENT_TICKS
    const lines = text.split('\n')
    lines[0] = this.unfinished + lines[0]
    this.unfinished = lines.pop() ?? ''
    for (const line of lines) this.receive(line)
  }

  private receive(line: string) {
    let message: Fields
    try {
      message = JSON.parse(line)
    } catch {
      return this.stderr(line) // printed before the worker took the stream over
    }
    if (message?.v !== 1) return
    this.onMessage(message)
    if (message.id !== undefined) {
      this.waiting.get(message.id)?.(message)
      this.waiting.delete(message.id)
    } else if (message.error || message.off) {
      this.close(message)
    }
  }

  stderr(text: string) {
    this.errors = (this.errors + text).slice(-STDERR_KEPT)
  }

  ended(how: string) {
    const error = `hookport: ${this.name} ${how}`
    this.close({ error, say: `${error}\n${this.errors}`.trim() })
  }

  /** Once a second. A worker that has work says so four times as often. */
  tick() {
    this.silence = this.waiting.size ? this.silence + 1 : 0
    if (this.silence > this.patience) this.ended(`has not responded for ${this.patience} s`)
  }

  private close(reply: Fields) {
    this.isOver = true
    for (const resolve of this.waiting.values()) resolve(reply)
    this.waiting.clear()
    this.child.then(child => child.kill()).catch(() => {})
    this.onEnd()
  }
}

/** Starts a worker when one is needed, and refuses the guarded events when none answers. */
export class Worker {
  private connections = new Set<Connection>()
  private current?: Connection
  private serial = 0
  private closed: string[]
  private lastProblem = ''
  private off = false
  private events?: string[]
  private guards: string[] = []

  constructor(
    private installed: Installed,
    private host: Host,
  ) {
    this.closed = installed.closed
  }

  async ask(request: Request, signal?: AbortSignal): Promise<Outcome> {
    if (this.off) return { answer: {} }
    if (!this.current || this.current.isOver) this.current = this.connect(this.host.start)
    return this.askOf(this.current, request, signal)
  }

  /** Whether the worker has said that the policy has rules for this event. */
  hasRulesFor(event: string): boolean {
    return this.events?.includes(event) ?? false
  }

  /** Ask a process of its own, for a host that has ended the resident one. */
  async askOnce(request: Request, start: Host['start']): Promise<Outcome> {
    return this.off ? { answer: {} } : this.askOf(this.connect(start), request)
  }

  private async askOf(connection: Connection, request: Request, signal?: AbortSignal) {
    const id = ++this.serial
    const cancel = () => connection.cancel(id)
    try {
      signal?.addEventListener('abort', cancel)
      const reply = await connection.ask(id, request)
      if (reply.off) return { answer: {} }
      if (!reply.answer) return this.failed(request.event, reply.error, reply.say)
      this.lastProblem = ''
      if (reply.say) this.host.tell(reply.say)
      return { answer: reply.answer }
    } catch (error) {
      return this.failed(request.event, `hookport: the bridge failed (${error})`)
    } finally {
      signal?.removeEventListener('abort', cancel)
    }
  }

  /** There is no answer. The model may read `reason`; `detail` can quote anything, so it is for the user. */
  failed(event: string, reason = 'hookport: the worker gave no answer', detail = reason): Outcome {
    const refuses = this.closed.includes(event)
    try {
      if (refuses || reason !== this.lastProblem) {
        this.host.tell(`${detail}\n${this.installed.wayOut}`)
      }
    } catch {
      // the refusal must not depend on there being a screen
    }
    this.lastProblem = reason
    return { answer: {}, refusal: refuses ? reason : undefined }
  }

  tick() {
    for (const connection of this.connections) connection.tick()
  }

  stop() {
    for (const connection of this.connections) connection.ended('was stopped')
  }

  private connect(start: Host['start']): Connection {
    const argv = [...this.installed.argv, `--closed=${this.closed.join(',')}`]
    argv.push(...this.guards.map(file => `--guard=${file}`))
    const connection: Connection = new Connection(
      async listener => start(argv, listener),
      `the worker for ${this.installed.policy ?? 'the configured hooks'}`,
      message => this.hear(message),
      () => this.connections.delete(connection),
      this.installed.startSeconds,
    )
    this.connections.add(connection)
    return connection
  }

  private hear(message: Fields) {
    if (message.closed) this.closed = message.closed
    if (message.guards) this.guards = message.guards
    if (message.events) this.events = message.events
    this.off ||= message.off === true
    if (message.id !== undefined || message.error) return
    if (message.say) this.host.tell(message.say)
    if (message.context) this.host.late(message.session, message.context, message.wake)
  }
}
