// It translates between Claude Code's command hooks and a mod's answers. As `hooks/register.ts`,
// this mod runs an unchanged hook script:
//
//     import type { Register } from 'claude-code'
//     import { deny, fold, fromCommandOutput, toClassic, toCommandInput } from './adapter/index.ts'
//
//     export const register: Register = on => {
//       on('classic.PreToolUse', async ($, e, next) => {
//         const env = await $.process.hookEnv()
//         const base = { session_id: await $.session.id(), cwd: await $.session.cwd() }
//         const stdin = toCommandInput('PreToolUse', e, base)
//         const run = await $.process.run([`${env.CLAUDE_PROJECT_DIR}/guard.sh`], { stdin, env })
//         const ours = fromCommandOutput('PreToolUse', run, text => $.ui.toast(text))
//         // Without `next(e)`, the user's other hooks would not run.
//         return fold(await next(e), ours)
//       }).catch(($, e, next) => {
//         // Without this, a handler that throws lets the tool run.
//         return toClassic('PreToolUse', deny(`the guard failed: ${next.error.message}`))!
//       })
//     }

// Decisions.

/** Refuse whatever the event is about. On Stop, that sends the model back to work. */
export function deny(reason: string, more: Decision = {}): Decision {
  return { ...more, deny: reason ?? '' }
}

/** Have the user confirm the call. Where nobody can be asked, this denies. */
export function ask(reason: string, more: Decision = {}): Decision {
  return { ...more, ask: reason ?? '' }
}

/** Let a call run without asking the user. To have no opinion, use `undefined`. */
export function allow(more: Decision = {}): Decision {
  return { ...more, allow: true }
}

/** Give the model something to read. */
export function context(text: string, more: Decision = {}): Decision {
  return { ...more, additionalContext: [text, ...(more.additionalContext ?? [])] }
}

// The codecs.

/** An event's name, with or without `classic.` before it. One from a newer host is accepted. */
export type EventName = KnownEvent | (string & {})

/** How a script ended. `exitCode` is null if a signal killed it. */
export type CommandRun = { exitCode: number | null; stdout: string; stderr: string }

/**
 * What a mod returns to give this decision, or undefined if it says nothing that the event reads.
 * A verdict that the event cannot carry becomes the nearest stricter one.
 * Throws on an unknown key or a wrong value, either of which could be a misspelt refusal.
 */
export function toClassic(event: EventName, decision?: Decision | null): Answer | undefined {
  const spec = specOf(event)
  if (decision === undefined || decision === null) return undefined
  const unknown = isObject(decision) && Object.keys(decision).find(key => !has(DECISION.fields, key))
  const error = unknown ? `unknown key \`${unknown}\`` : firstError(decision, DECISION, 'decision')
  if (error) throw new TypeError(`toClassic: ${error}`)
  return write(spec, fit(spec, readDecision(spec, decision)))
}

/** A mod's flat tool call as a PreToolUse payload. `base` gives `session_id`, `cwd` and so on. */
export function fromToolCall(e: object, base: object = {}): Answer {
  const { tool, tool_use_id, agentId, $shadowed, ...args } = e as Answer
  if (typeof tool !== 'string') throw new TypeError('fromToolCall: the tool call has no `tool`')
  // Arguments whose names the call itself uses arrive under `$shadowed`.
  const shadowed = isObject($shadowed) ? $shadowed : withoutUndefined({ $shadowed })
  return {
    ...base,
    hook_event_name: 'PreToolUse',
    tool_name: tool,
    tool_input: { ...args, ...shadowed },
    ...withoutUndefined({ tool_use_id, agent_id: agentId }),
  }
}

/** A handler's `e` as a script's stdin. `base` gives the fields that `e` lacks. */
export function toCommandInput(event: EventName, e: object, base: object = {}): string {
  const { name } = specOf(event)
  const isPayload = 'hook_event_name' in e && 'tool_input' in e
  const isFlatCall = name === 'PreToolUse' && 'tool' in e && !isPayload
  const payload = isFlatCall ? fromToolCall(e, base) : { ...base, ...e, hook_event_name: name }
  return `${JSON.stringify(payload)}\n`
}

/**
 * A finished script as a mod's answer, or `{}` if it said nothing.
 * An answer has no place for text to the user, so `tell` is given that: the script's
 * `systemMessage`, its failure, why its output is void, or what it said that a mod cannot.
 */
export function fromCommandOutput(
  event: EventName,
  run: CommandRun,
  tell: (text: string) => unknown = () => {},
): Answer {
  const hasCode = run?.exitCode === null || Number.isInteger(run?.exitCode)
  if (!hasCode || typeof run.stdout !== 'string' || typeof run.stderr !== 'string') {
    throw new TypeError('fromCommandOutput: expected { exitCode, stdout, stderr }')
  }
  const spec = specOf(event)
  const meaning = readRun(spec, run, tell)
  const lost = Object.keys(meaning.fields).filter(key => !spec.carries.includes(key))
  if (meaning.halt && spec.name === 'PreToolUse') lost.push('continue')
  if (lost.length) tell(`no effect on ${spec.name} in a mod: ${lost.join(', ')}`)
  return write(spec, fit(spec, meaning)) ?? {}
}

// What an answer means, whichever format it came in.

type Verdict = 'allow' | 'ask' | 'defer' | 'deny'

type Meaning = {
  verdict?: Verdict
  reason?: string
  /** The turn ends. With `afterCall`, a pending call still runs first. */
  halt?: { reason?: string; afterCall?: boolean }
  /** The fields that belong to particular events, such as `updatedInput`. */
  fields: Answer
}

/** One row of `EVENTS`. */
type Row = {
  /** Where the verdict goes in an answer. */
  style: 'block' | 'permission' | 'behavior' | 'exit'
  /** The verdicts, `halt` and fields that a mod's answer can carry. */
  carries: string[]
  /** What a script's `hookSpecificOutput` may hold, if it may have one. */
  own?: ObjectShape
  /** The field that a script's plain stdout fills. */
  plain?: string
  /** It holds back a tool call. */
  holdsCall?: boolean
  /** A deny sends the model back to work. */
  stopping?: boolean
}

type Spec = Row & { name: string }

const NO_REASON = 'Blocked by hook'
const MOOT_WHEN_REFUSED = ['updatedInput', 'updatedPermissions', 'worktreePath']
const KEPT_WHEN_EMPTY = ['displayContent', 'updatedToolOutput', 'updatedMCPToolOutput']

function specOf(event: EventName): Spec {
  if (typeof event !== 'string') throw new TypeError(`expected an event's name, got ${typeof event}`)
  const name = event.replace(/^classic\./, '')
  return { name, ...(rowOf(name) ?? UNKNOWN_EVENT) }
}

function rowOf(name: string): Row | undefined {
  return has(EVENTS, name) ? EVENTS[name as KnownEvent] : undefined
}

/** The event's own fields in an object, less those that say nothing. */
function ownFields(given: Answer): Answer {
  const fields: Answer = {}
  for (const key of OWN_FIELDS) {
    const isTexts = key === 'additionalContext' || key === 'watchPaths'
    const value = isTexts ? [given[key]].flat().filter(Boolean) : given[key]
    const isEmpty = isTexts ? value.length === 0 : !value && !KEPT_WHEN_EMPTY.includes(key)
    if (value !== undefined && !isEmpty) fields[key] = value
  }
  return fields
}

/** PermissionRequest's `decision` object. */
function readBehavior(behavior: Answer): Meaning {
  if (behavior.behavior === 'allow') return { verdict: 'allow', fields: ownFields(behavior) }
  return { verdict: 'deny', reason: behavior.message, fields: {}, ...(behavior.interrupt && { halt: {} }) }
}

/** A decision may give a verdict in the words of any event. Of several, the strictest stands. */
function readDecision(spec: Spec, decision: Answer): Meaning {
  const behavior: Meaning = decision.decision ? readBehavior(decision.decision) : { fields: {} }
  if (behavior.verdict === 'allow' && spec.style !== 'behavior') {
    throw new TypeError('toClassic: `decision` is only for PermissionRequest')
  }
  const said: [Verdict | false | undefined, string | undefined][] = [
    [decision.allow && 'allow', undefined],
    [decision.ask !== undefined && 'ask', decision.ask],
    [decision.deny !== undefined && 'deny', decision.deny],
    [decision.block !== undefined && 'deny', decision.block],
    [decision.permissionDecision, decision.permissionDecisionReason],
    [behavior.verdict, behavior.reason],
  ]
  const verdict = STRICTNESS.findLast(each => said.some(([given]) => given === each)) as Verdict | undefined
  const reasons = said.filter(([given]) => verdict && given === verdict).map(([, reason]) => reason)
  const halt = decision.preventContinuation ? { reason: decision.stopReason } : behavior.halt
  const fields = { ...ownFields(decision), ...behavior.fields }
  if (halt && spec.holdsCall) {
    const reason = joined([halt.reason, ...(verdict === 'deny' ? reasons : [])])
    return { verdict: 'deny', reason, halt, fields }
  }
  return { verdict, reason: verdict === 'deny' ? joined(reasons) : reasons[0], halt, fields }
}

function joined(reasons: (string | undefined)[]): string {
  return [...new Set(reasons.filter(Boolean))].join('\n')
}

/** What an answer to this event can carry, never weakened. */
function fit(spec: Spec, meaning: Meaning): Meaning {
  let { verdict, reason } = meaning
  if (verdict !== 'deny') {
    const implied = impliedRefusal(spec, meaning)
    if (implied) [verdict, reason] = ['deny', implied]
  }
  if (verdict && !spec.carries.includes(verdict)) verdict = verdict === 'allow' ? undefined : 'deny'
  const isRefused = verdict === 'deny' || verdict === 'defer'
  if (isRefused && spec.style !== 'behavior') reason ||= NO_REASON
  const moot = isRefused ? [...MOOT_WHEN_REFUSED] : ['suppressOriginalPrompt']
  if ('updatedToolOutput' in meaning.fields) moot.push('updatedMCPToolOutput')
  const kept = Object.entries(meaning.fields).filter(([key]) => spec.carries.includes(key) && !moot.includes(key))
  const halt = spec.carries.includes('halt') ? meaning.halt : undefined
  return { verdict, reason, halt, fields: Object.fromEntries(kept) }
}

/** Why the action must not go ahead though the verdict is no deny, if it must not. */
function impliedRefusal(spec: Spec, { fields }: Meaning): string | undefined {
  // The call was not accepted as it stands, and nothing else can be run in its place.
  const isLostRewrite = fields.updatedInput && spec.holdsCall && !spec.carries.includes('updatedInput')
  return isLostRewrite ? `a hook rewrote the command, which ${spec.name} does not allow` : undefined
}

/** The answer in the event's own shape. */
function write(spec: Spec, meaning: Meaning): Answer | undefined {
  const { verdict, halt } = meaning
  // PreToolUse has no way to halt, and PermissionRequest does it by `interrupt`.
  const isInterrupt = spec.style === 'behavior' && verdict === 'deny' && halt && !halt.afterCall
  const halts = halt && spec.name !== 'PreToolUse' && !isInterrupt
  const answer = {
    ...writeVerdict(spec, meaning, Boolean(isInterrupt)),
    ...(halts && withoutUndefined({ preventContinuation: true, stopReason: halt.reason || undefined })),
  }
  return Object.keys(answer).length ? answer : undefined
}

function writeVerdict(spec: Spec, { verdict, reason, fields }: Meaning, isInterrupt: boolean): Answer {
  if (spec.style === 'behavior') {
    const message = verdict === 'deny' && reason ? { message: reason } : {}
    const decision = { behavior: verdict, ...fields, ...message, ...(isInterrupt && { interrupt: true }) }
    return verdict ? { decision } : {}
  }
  if (spec.style === 'exit') {
    if (verdict) return { block: reason?.trim() || NO_REASON }
    return withoutUndefined({ worktreePath: lastLine(fields.worktreePath ?? '') || undefined })
  }
  if (!verdict) return fields
  if (spec.name === 'PreToolUse') {
    if (verdict === 'allow') return { allow: true, ...fields }
    return { [verdict === 'ask' ? 'ask' : 'deny']: reason ?? '', ...fields }
  }
  if (verdict === 'deny') return { block: reason, ...fields }
  return { permissionDecision: verdict, ...(reason && { permissionDecisionReason: reason }), ...fields }
}

/** WorktreeCreate's path: the last line with text on it, without colour codes. */
function lastLine(text: string): string {
  const plain = text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '')
  return plain === text ? text.trim().split('\n').at(-1)!.trim() : lastLine(plain)
}

// Reading a script's output, as Claude Code does.

/** Stdout was meant as JSON, and the host discards it. */
class VoidError extends Error {}

function readRun(spec: Spec, run: CommandRun, tell: (text: string) => unknown): Meaning {
  if (objectIn(run.stdout.split('\n', 1)[0]!)?.async === true) return { fields: {} }
  const [stdout, stderr] = [run.stdout.trim(), run.stderr.trim()]
  let meaning: Meaning = { fields: {} }
  try {
    meaning = readStdout(spec, stdout, run.exitCode === 0, tell)
  } catch (error) {
    if (!(error instanceof VoidError)) throw error
    tell(`output is void: ${error.message}`)
  }
  if (run.exitCode === 2) {
    // An interpreter exits with 2 for a missing file, which on Stop would loop for ever.
    const couldLoop = spec.stopping && spec.name !== 'TeammateIdle'
    if (couldLoop && !stdout && /no such file|can't open/i.test(stderr)) {
      tell(`exit code 2 looks like a missing script, and does not block: ${stderr}`)
    } else if (meaning.verdict !== 'deny' || !meaning.reason) {
      return { ...meaning, verdict: 'deny', reason: stderr }
    }
  } else if (run.exitCode !== 0) {
    const ending = run.exitCode === null ? 'killed by a signal' : `exit code ${run.exitCode}`
    tell(stderr ? `${ending}: ${stderr.slice(-2000)}` : ending)
  }
  return meaning
}

function readStdout(spec: Spec, text: string, succeeded: boolean, tell: (text: string) => unknown): Meaning {
  // Stdout is a path for WorktreeCreate, so the host reads JSON only from a hook that failed.
  const answer = spec.style === 'exit' && succeeded ? undefined : parse(text)
  if (answer) return readJson(spec, answer, tell)
  if (/"(?:hookSpecificOutput|decision|continue)"\s*:/.test(text)) {
    tell('stdout has other text around its JSON, so the JSON is ignored')
  }
  return { fields: succeeded && spec.plain ? ownFields({ [spec.plain]: text }) : {} }
}

/** The JSON object on stdout, or undefined for plain text. */
function parse(text: string): Answer | undefined {
  if (!(text.startsWith('{') && text.endsWith('}'))) return undefined
  const answer = objectIn(text)
  if (answer) return answer
  const lines = text.split('\n').filter(line => line.trim()).map(objectIn)
  const isLog = lines.every(line => line && !Object.keys(line).some(key => has(TOP_LEVEL.fields, key)))
  if (isLog) return undefined
  throw new VoidError('stdout is not one valid JSON document')
}

function readJson(spec: Spec, answer: Answer, tell: (text: string) => unknown): Meaning {
  if (answer.async === true) return { fields: {} }
  const own = validatedOwnFields(spec, answer, tell)
  if (answer.systemMessage) tell(answer.systemMessage)
  let meaning: Meaning = { fields: ownFields(own) }
  if (answer.continue === false) meaning.halt = { reason: answer.stopReason, afterCall: spec.holdsCall }
  if (own.decision) {
    meaning = { ...meaning, ...readBehavior(own.decision) }
  } else if (own.permissionDecision) {
    meaning.verdict = own.permissionDecision
    meaning.reason = own.permissionDecisionReason || (meaning.verdict === 'deny' ? answer.reason : undefined)
  } else if (answer.decision === 'approve' && spec.style === 'permission') {
    meaning = { ...meaning, verdict: 'allow', reason: answer.reason }
  }
  if (answer.decision === 'block' && meaning.verdict !== 'deny') {
    meaning = { ...meaning, verdict: 'deny', reason: answer.reason }
  }
  return meaning
}

/** Validate the whole answer, and return the known part of its `hookSpecificOutput`. */
function validatedOwnFields(spec: Spec, answer: Answer, tell: (text: string) => unknown): Answer {
  const topError = firstError(answer, TOP_LEVEL, '$')
  if (topError) throw new VoidError(topError)
  const own = answer.hookSpecificOutput
  if (!own) return {}
  const named = own.hookEventName
  if (typeof named !== 'string') throw new VoidError('hookSpecificOutput has no hookEventName')
  const shape = named === spec.name ? spec.own : rowOf(named)?.own
  if (!shape) throw new VoidError(`hookEventName '${named}' is not an event with fields of its own`)
  const error = firstError(own, shape, '$.hookSpecificOutput')
  if (error) throw new VoidError(error)
  if (named === spec.name) return Object.fromEntries(Object.entries(own).filter(([key]) => has(shape.fields, key)))
  const mismatch = `hookEventName is '${named}', but the event is ${spec.name}`
  if (answer.decision !== 'block') throw new VoidError(mismatch)
  tell(`hookSpecificOutput is ignored: ${mismatch}`)
  return {}
}

// Checking values against their shapes.

type ObjectShape = { fields: Record<string, Shape>; required?: string[] }

type Shape =
  | 'any'
  | 'string'
  | 'boolean'
  | ObjectShape
  | { listOf: Shape }
  | { oneOf: string[] }
  | { anyOf: Shape[] }

/** What is wrong with a value, naming its place, or undefined. Unknown keys are not looked at. */
function firstError(value: unknown, shape: Shape, place: string): string | undefined {
  const expected = (what: string) => `\`${place}\` must be ${what}`
  if (typeof shape === 'string') {
    return shape === 'any' || typeof value === shape ? undefined : expected(`a ${shape}`)
  }
  if ('oneOf' in shape) {
    return shape.oneOf.includes(value as string) ? undefined : expected(`one of ${shape.oneOf.join(', ')}`)
  }
  if ('anyOf' in shape) {
    const errors = shape.anyOf.map(each => firstError(value, each, place))
    return errors.every(Boolean) ? joined(errors).replaceAll('\n', ', or ') : undefined
  }
  if ('listOf' in shape) {
    if (!Array.isArray(value)) return expected('a list')
    return value.map((item, index) => firstError(item, shape.listOf, `${place}[${index}]`)).find(Boolean)
  }
  if (!isObject(value)) return expected('an object')
  return Object.entries(shape.fields)
    .filter(([key]) => value[key] !== undefined || shape.required?.includes(key))
    .map(([key, inner]) => firstError(value[key], inner, `${place}.${key}`))
    .find(Boolean)
}

function objectIn(text: string): Answer | undefined {
  try {
    const value = JSON.parse(text.trim())
    return isObject(value) ? value : undefined
  } catch {
    return undefined
  }
}

function isObject(value: unknown): value is Answer {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function has(object: object, key: string): boolean {
  return Object.hasOwn(object, key)
}
