// A Claude Code mod that has a Python policy answer the classic events.
//
// It stands in for the policy's command entries, and does nothing in a session that has none. So
// that the policy does not run twice, the mod sets a mark in their environment, at which they end.
// It also hides them from the host, which spares a process. That cannot replace the mark, because a
// host that is still starting may miss the hiding for the whole session.

import type { EngineInterface, Register } from 'claude-code'
import { fold, refusal } from './fold.ts'
import { installed } from './installed.ts'
import { type Child, type Fields, type Listener, type Outcome, Worker } from './worker.ts'

// What a command hook is told on PreToolUse, and a mod only on other events.
const BASE_FIELDS = [
  'session_id',
  'transcript_path',
  'scratchpad_dir',
  'cwd',
  'prompt_id',
  'permission_mode',
  'agent_id',
  'agent_type',
  'effort',
  'model',
  'context_window',
]
// Rules for these are cut short, never reached or without CLAUDE_ENV_FILE in a mod.
const NEED_ENTRIES = ['Setup', 'SessionStart', 'SessionEnd', 'CwdChanged', 'FileChanged']
const MAIN = '' // the id of the main agent
const PATIENCE_MS = 3000
// A plugin from `hookport pack` brings its own entries, which the settings do not show.
const IS_PACKED = installed.scope === 'plugin'

type Api = EngineInterface
type Session = {
  start(argv: string[], listener: Listener): Promise<Child>
  tell(text: string): void
  wake(text: string): void
}

const bases = new Map<string, Fields>()
const agentOfCall = new Map<string, string>()
const halts = new Map<string, string>()
const impatient = new Map<() => void, number>()
const toldToInstall = new Set<string>()
let session: Session | undefined
let eventsWithEntries: Set<string> | undefined // unknown until the host has read its settings
let processId: string | undefined
let marked: Promise<unknown> | undefined
let eventsUnderMark = 0

const worker = new Worker(installed, {
  start: (argv, listener) => session!.start(argv, listener),
  tell: text => session?.tell(text),
  late: (_, context) => session?.wake(context.join('\n')),
})

/** The worker outlives the hook that starts it, and so does `$`. */
function attach($: Api) {
  if (session) return
  session = {
    start: (argv, listener) => open($, argv, listener),
    tell: text => {
      $.ui.toast(text)
      $.ui.log(text)
    },
    wake: text => void $.prompt.submit({ text, wait: false }).catch(() => $.ui.log(text)),
  }
  $.clock.every(1000, () => {
    worker.tick()
    for (const [wake, since] of impatient) if (Date.now() - since > PATIENCE_MS) wake()
  })
}

/** A command hook's variables, less those that would make the policy's scripts seem this mod's. */
async function environment($: Api) {
  const all = await $.process.hookEnv()
  const { CLAUDE_PLUGIN_ROOT, CLAUDE_PLUGIN_DATA, ...env } = all
  return IS_PACKED ? all : env
}

async function open($: Api, argv: string[], listener: Listener): Promise<Child> {
  const env = await environment($)
  const { token } = await $.process.open({ argv, env, cwd: env.CLAUDE_PROJECT_DIR })
  const listen = async () => {
    for (;;) {
      const piece = await $.process.read({ token })
      if ('exit' in piece) return `ended (${piece.exit.signal ?? `exit code ${piece.exit.code}`})`
      if ('text' in piece) listener[piece.stream](piece.text)
    }
  }
  listen().then(
    how => listener.ended(how),
    error => listener.ended(`was lost (${error?.message ?? error})`),
  )
  return {
    send: text => $.process.send({ token, text }),
    kill: () => void $.process.close({ token }).catch(() => {}),
  }
}

/** At SessionEnd the host has ended its held children and opens no more. */
async function runOnce($: Api, argv: string[], listener: Listener): Promise<Child> {
  const env = await environment($)
  const send = async (stdin: string) => {
    try {
      const run = await $.process.run([...argv, '--drain'], { env, stdin, timeoutMs: 600_000 })
      listener.stderr(run.stderr)
      listener.stdout(run.stdout)
      listener.ended(`ended (exit code ${run.exitCode})`)
    } catch (error) {
      listener.ended(`could not start (${error})`)
    }
  }
  return { send, kill() {} }
}

/** A hook's time is limited, but its clock stands still while a `$` call of its own is pending. */
async function withoutHurry($: Api, asked: Promise<Outcome>): Promise<Outcome> {
  let wake = () => {}
  const slow = new Promise<undefined>(resolve => (wake = () => resolve(undefined)))
  impatient.set(wake, Date.now())
  let outcome = await Promise.race([asked, slow])
  impatient.delete(wake)
  while (!outcome) {
    outcome = await Promise.race([asked, $.process.run(['/bin/sleep', '5']).then(() => undefined)])
  }
  return outcome
}

function remember(event: string, e: Fields) {
  const agent = e.agent_id ?? MAIN
  if (event === 'SubagentStop') return void bases.delete(agent)
  const known = bases.get(agent)
  const base = known?.session_id === e.session_id ? { ...known } : {}
  for (const key of BASE_FIELDS) if (e[key] !== undefined) base[key] = e[key]
  bases.set(agent, base)
}

async function baseOf($: Api, agent: string): Promise<Fields> {
  if (!bases.has(MAIN)) {
    // The mod was loaded in the middle of a turn.
    const { transcriptPath, promptId } = await $.session.info()
    const [session_id, cwd] = [await $.session.id(), await $.session.cwd()]
    bases.set(MAIN, { session_id, cwd, transcript_path: transcriptPath, prompt_id: promptId })
  }
  return { ...bases.get(MAIN), ...(agent && { agent_id: agent, ...bases.get(agent) }) }
}

/** A PreToolUse answer cannot end the turn, so its halt waits for the end of the batch. */
function withHalt(event: string, agent: string, { halt, ...answer }: Fields): Fields {
  if (halt !== undefined) halts.set(agent, halt)
  const stopReason = halts.get(agent)
  if (event === 'UserPromptSubmit' || event === 'PostToolBatch') halts.delete(agent)
  if (event !== 'PostToolBatch' || stopReason === undefined) return answer
  return { ...answer, preventContinuation: true, ...(stopReason && { stopReason }) }
}

function tellOfMissingEntries() {
  for (const event of NEED_ENTRIES) {
    if (!worker.hasRulesFor(event) || isLeftToEntries(event) || toldToInstall.has(event)) continue
    toldToInstall.add(event)
    session?.tell(`hookport: a mod cannot serve the new ${event} rules; run \`hookport install\` again`)
  }
}

function isLeftToEntries(event: string): boolean {
  return installed.leftToEntries?.includes(event) ?? false
}

/** The mark lasts only while settings hooks run, so that it cannot outlive the mod. */
async function underMark($: Api, runSettingsHooks: () => Promise<Fields>) {
  // A tool call does not bring the session's id, and asking the host for it would delay each one.
  const sessionId = bases.get(MAIN)?.session_id ?? (await $.session.id())
  processId ??= (await $.process.hookEnv()).CLAUDE_PID
  const mark = [processId, sessionId, ...(installed.leftToEntries ?? [])].join(' ')
  if (eventsUnderMark++ === 0) marked = $.env.set('HOOKPORT_MOD_MARK', mark)
  try {
    await marked?.catch(() => {}) // without the mark, the policy only runs twice
    return await runSettingsHooks()
  } finally {
    if (--eventsUnderMark === 0) void $.env.set('HOOKPORT_MOD_MARK', undefined).catch(() => {})
  }
}

/** Whether a handler in the settings is an entry for this mod's policy. */
function isOwn(event: string, handler: Fields): boolean {
  return `${handler.command} `.startsWith(installed.entry!.replace(' EVENT ', ` ${event} `))
}

function noteOwnEntries(hooks: Record<string, Fields[]> = {}) {
  const hasOwn = (event: string) => hooks[event]!.some(group => group.hooks.some((one: Fields) => isOwn(event, one)))
  eventsWithEntries = new Set(Object.keys(hooks).filter(hasOwn))
}

/** The settings' `hooks`, less the entries that would only start a shell and end. */
function withoutIdleEntries(hooks: Record<string, Fields[]>): Fields {
  const isIdle = (event: string, handler: Fields) =>
    (isOwn(event, handler) && !isLeftToEntries(event)) ||
    (installed.hidesRelay && String(handler.command).includes('/hookport/relay.sh '))
  const cleaned = (event: string, groups: Fields[]) =>
    groups
      .map(group => ({ ...group, hooks: group.hooks.filter((handler: Fields) => !isIdle(event, handler)) }))
      .filter(group => group.hooks.length)
  return Object.fromEntries(Object.entries(hooks).map(([event, groups]) => [event, cleaned(event, groups)]))
}

/** The policy is installed for this session only while the settings have entries for it. */
async function isInstalled($: Api): Promise<boolean> {
  if (IS_PACKED) return true
  if (!eventsWithEntries) {
    const settings: Fields = await $.settings.read()
    if (!eventsWithEntries) noteOwnEntries(settings.hooks) // unless this mod's own hook saw that read
  }
  return eventsWithEntries!.size > 0
}

async function decide($: Api, event: string, e: Fields, signal: AbortSignal): Promise<Fields> {
  attach($)
  const isCall = event === 'PreToolUse'
  const agent = (isCall ? agentOfCall.get(e.tool_use_id) : e.agent_id) ?? MAIN
  if (!isCall) remember(event, e)
  if (isLeftToEntries(event)) return withHalt(event, agent, {})
  const request = { event, base: isCall ? await baseOf($, agent) : undefined, input: e }
  const outcome = await (event === 'SessionEnd'
    ? worker.askOnce(request, (argv, listener) => runOnce($, argv, listener))
    : withoutHurry($, worker.ask(request, signal)))
  tellOfMissingEntries()
  return withHalt(event, agent, answerOf(event, outcome))
}

function answerOf(event: string, outcome: Outcome): Fields {
  return outcome.refusal === undefined ? outcome.answer : refusal(event, outcome.refusal)
}

export const register: Register = on => {
  on('tool.call', { agentId: /./ }, async ($, e, next) => {
    agentOfCall.set(e.tool_use_id, e.agentId ?? MAIN)
    try {
      return await next(e)
    } finally {
      agentOfCall.delete(e.tool_use_id)
    }
  })

  on('settings.read', async ($, e, next) => {
    const read: Fields = await next(e)
    if (IS_PACKED || e.source || !read.value) return read as never
    noteOwnEntries(read.value.hooks)
    if (!eventsWithEntries?.size) return read as never
    const hooks = withoutIdleEntries(read.value.hooks)
    return { ...read, value: { ...read.value, hooks } } as never
  })

  // `next(e)` runs the user's settings hooks, which answering alone would switch off.
  on('classic.*', async ($, e, next) => {
    const event = next.event.slice('classic.'.length)
    if (!(await isInstalled($))) return next(e)
    const needsMark = (IS_PACKED || eventsWithEntries?.has(event)) && !isLeftToEntries(event)
    const [ours, theirs] = await Promise.all([
      decide($, event, e, next.signal),
      needsMark ? underMark($, () => next(e)) : next(e),
    ])
    return fold(theirs, ours)
  }).catch(async ($, e, next) => {
    const event = next.event.slice('classic.'.length)
    const reason = `hookport: the bridge failed (${next.error.message ?? next.error.kind})`
    const ours = answerOf(event, worker.failed(event, reason))
    return fold(await next(e).catch(() => ({})), ours)
  })
}
