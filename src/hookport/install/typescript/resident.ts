// What the bridges that run on Node or Bun share: one worker for a project, however many sessions use it.

import { spawn } from 'node:child_process'
import { type Child, type Fields, type Installed, type Listener, type Request, Worker } from './worker.ts'

/** The worker's answer to these hosts. */
export type Answer = {
  deny?: string
  ask?: string
  allow?: string
  halt?: string
  context?: string[]
  input?: Fields
  result?: { content?: Fields[]; details?: unknown; isError?: boolean }
  instructions?: string
}

/** What the launcher or the relay tells a loader. */
export type Found = { project: string; bridges: Installed[] }

export type Session = {
  tell(text: string): void
  late(context: string[], wake: boolean): void
}

/** How often in a row a Stop rule can send the model back to work, as in Claude Code. */
export const STOP_ROUNDS = 8
export const STOP_CAPPED = `hookport: Stop hooks blocked ${STOP_ROUNDS} times in a row, so the turn ends`

const EXIT_MS = 50 // for the last output of a worker that has ended
const KILL_MS = 2000

export class Resident {
  /** The main sessions, the latest last. */
  sessions = new Map<string, Session>()
  private worker: Worker

  constructor(installed: Installed, project: string, flags: string[]) {
    const tell = (text: string) => ([...this.sessions.values()].at(-1)?.tell ?? console.error)(text)
    this.worker = new Worker(installed, {
      start: async (argv, listener) => start([...argv, ...flags], project, listener),
      tell,
      late: (id, context, wake) => {
        const session = this.sessions.get(id)
        if (session) session.late(context, wake)
        else tell(`hookport: a background hook's session is over; it said: ${context.join('\n')}`)
      },
    })
    setInterval(() => this.worker.tick(), 1000).unref()
  }

  /** Never throws: a failure to build the request counts as a worker that did not answer. */
  async ask(event: string, build: () => Omit<Request, 'event'>, signal?: AbortSignal) {
    const asking = async () => this.worker.ask({ event, ...build() }, signal)
    const { answer, refusal } = await asking().catch(error =>
      this.worker.failed(event, `hookport: the bridge failed (${error})`),
    )
    return (refusal === undefined ? answer : { deny: refusal }) as Answer
  }

  stop() {
    this.worker.stop()
  }
}

type Claim = { loader: string; resident: Resident }

/**
 * A worker for each policy that `loader` is to run in a session started in `folder`.
 *
 * The project's loader and the user's may both find a policy, and it is then the first one's. The
 * first policy of all also runs the hooks that are `configured` for a folder.
 */
export function residentsFor(found: Found, loader: string, folder: string, configured: string): Resident[] {
  const shared = globalThis as unknown as Record<symbol, Map<string, Map<string, Claim>>>
  const folders = (shared[Symbol.for('hookport.residents.2')] ??= new Map())
  const claims: Map<string, Claim> = folders.get(folder) ?? new Map()
  folders.set(folder, claims)
  return found.bridges.flatMap(installed => {
    const key = JSON.stringify([found.project, installed.scope, installed.policy])
    const flags = claims.size ? [] : [`--configured=${configured}`]
    const claim = claims.get(key) ?? { loader, resident: new Resident(installed, found.project, flags) }
    claims.set(key, claim)
    return claim.loader === loader ? [claim.resident] : []
  })
}

function start([program, ...args]: string[], project: string, listener: Listener): Child {
  const env = { ...process.env, CLAUDE_PROJECT_DIR: project }
  const child = spawn(program!, args, { cwd: project, env })
  child.on('error', error => listener.ended(`could not start (${error.message})`))
  child.on('exit', (code, signal) => {
    setTimeout(() => listener.ended(`ended (${signal ?? `exit code ${code}`})`), EXIT_MS)
  })
  child.stdin.on('error', () => {}) // an unheard EPIPE would take the host down
  child.stdout.setEncoding('utf8').on('data', text => listener.stdout(text))
  child.stderr.setEncoding('utf8').on('data', text => listener.stderr(text))
  return {
    send: text => new Promise(resolve => child.stdin.write(text, () => resolve())),
    kill() {
      child.kill('SIGTERM')
      setTimeout(() => child.kill('SIGKILL'), KILL_MS).unref()
    },
  }
}

/** Text from a hook, made safe to print on a terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\ufffd')
}
