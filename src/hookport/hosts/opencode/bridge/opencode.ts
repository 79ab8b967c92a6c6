// An OpenCode plugin that gives its events to hookport's worker, and acts on the answers.

import type { Hooks, PluginInput } from '@opencode-ai/plugin'
import { HiddenContext, hiddenPart } from './opencode_context.ts'
import { isOneShot, roundsBefore, runAgain } from './opencode_run.ts'
import {
  type Answer,
  type Found,
  printable,
  type Resident,
  residentsFor,
  STOP_CAPPED,
  STOP_ROUNDS,
} from '../../../install/typescript/resident.ts'
import type { Fields } from '../../../install/typescript/worker.ts'

class Session {
  context = new HiddenContext()
  calls = new Map<string, Fields>() // those let through, until they end
  pending: Promise<unknown> = Promise.resolve() // OpenCode does not wait for its `event` hook
  started?: Promise<void>
  parent?: Session
  agent = 'general'
  prompt: Fields = {} // the agent and model of the last prompt
  ownPrompt?: string
  goOn?: string // under `run`, the reason for another round
  stopRounds: number
  working = false
  halted = false
  compacting = false
  trigger = 'manual'
  lastText = ''

  constructor(
    public id: string,
    public created: boolean,
  ) {
    this.stopRounds = roundsBefore(id)
  }

  get root(): Session {
    return this.parent?.root ?? this
  }
}

/** Called by a loader, which is one plugin however many policies it finds. `earlier` run first. */
export function start(input: PluginInput, found: Found, loader: string, earlier: Hooks): Hooks {
  const residents = residentsFor(found, loader, input.directory, input.directory)
  const all: Fields[] = [earlier, ...residents.map(resident => hooksOf(input, resident))]
  const inTurn = (name: string) => async (...args: unknown[]) => {
    for (const hooks of all) await hooks[name]?.(...args)
  }
  return Object.fromEntries(all.flatMap(Object.keys).map(name => [name, inTurn(name)]))
}

function hooksOf({ client, directory }: PluginInput, resident: Resident): Hooks {
  const sessions = new Map<string, Session>()
  let servers: string[] = []

  function sessionOf(id: string, created = false): Session {
    if (!sessions.has(id)) sessions.set(id, new Session(id, created))
    return sessions.get(id)!
  }

  function tell(text: string) {
    const body = { message: printable(text), variant: 'warning' as const }
    if (isOneShot) console.error(body.message)
    else client.tui.showToast({ body }).catch(() => console.error(body.message))
  }

  function later(session: Session, work: () => Promise<unknown>) {
    session.pending = session.pending.then(work).catch(error => tell(`hookport: ${error}`))
  }

  async function ask(session: Session, event: string, input: Fields): Promise<Answer> {
    const agent = session.parent && { agent_id: session.id, agent_type: session.agent }
    const where = { transcript_path: '', cwd: directory, permission_mode: 'default' }
    const base = { session_id: session.root.id, ...where, ...agent }
    const answer = await resident.ask(event, () => ({ base, input }))
    const promptIsBlocked = event === 'UserPromptSubmit' && (answer.deny ?? answer.halt) !== undefined
    if (!promptIsBlocked) session.context.waiting.push(...(answer.context ?? []))
    session.halted ||= answer.halt !== undefined
    if (answer.halt) tell(answer.halt)
    return answer
  }

  /** Resuming raises no event, so a session starts when it is first used. */
  function start(session: Session): Promise<void> {
    const starting = async () => {
      if (!session.created) {
        const parent = (await client.session.get({ path: { id: session.id } })).data?.parentID
        session.parent = parent ? sessionOf(parent) : undefined
      }
      if (session.parent) return void (await ask(session, 'SubagentStart', {}))
      resident.sessions.set(session.id, {
        tell,
        late(context, wake) {
          if (wake && (isOneShot || !session.working)) later(session, () => goOn(session, context))
          else session.context.waiting.push(...context)
        },
      })
      if (session.stopRounds) return
      await ask(session, 'SessionStart', { source: session.created ? 'startup' : 'resume' })
    }
    return (session.started ??= starting())
  }

  async function end(session: Session) {
    if (session.started && !session.parent) await ask(session, 'SessionEnd', { reason: 'other' })
    resident.sessions.delete(session.id)
    sessions.delete(session.id)
  }

  async function goOn(session: Session, texts: string[]) {
    const text = texts.join('\n')
    if (isOneShot) return void (session.goOn = [session.goOn, text].filter(Boolean).join('\n'))
    session.ownPrompt = text
    const body = { ...session.prompt, parts: [{ type: 'text' as const, text, synthetic: true }] }
    await client.session.promptAsync({ path: { id: session.id }, body })
  }

  async function stop(session: Session) {
    const input = { stop_hook_active: session.stopRounds > 0, last_assistant_message: session.lastText }
    if (session.parent) return ask(session, 'SubagentStop', { ...input, agent_transcript_path: '' })
    const { deny, halt } = await ask(session, 'Stop', input)
    if (deny === undefined || halt !== undefined) return
    return ++session.stopRounds > STOP_ROUNDS ? tell(STOP_CAPPED) : goOn(session, [deny])
  }

  async function permission(session: Session, id: string, call: Fields) {
    const { allow, deny } = await ask(session, 'PermissionRequest', call)
    if (allow === undefined && deny === undefined) return
    if (deny !== undefined) session.context.waiting.push(deny)
    const { error } = await client.postSessionIdPermissionsPermissionId({
      path: { id: session.id, permissionID: id },
      body: { response: deny === undefined ? 'once' : 'reject' },
    })
    if (error) tell('hookport: no effect on PermissionRequest, which was answered already')
  }

  function partUpdated(session: Session, part: Fields) {
    if (part.type === 'compaction') session.trigger = part.auto ? 'auto' : 'manual'
    const call = part.state?.status === 'error' && session.calls.get(part.callID)
    if (!call) return
    session.calls.delete(part.callID)
    const content = [{ type: 'text', text: part.state.error }]
    later(session, () => ask(session, 'PostToolUseFailure', { ...call, content }))
  }

  const onEvent: Record<string, (session: Session, properties: Fields) => void> = {
    'session.deleted': session => later(session, () => end(session)),
    'session.error': (session, { error }) => {
      session.working &&= error?.name === 'ContextOverflowError' // which compaction gets past
    },
    'session.idle': session => {
      if (session.working && !session.halted) later(session, () => stop(session))
      session.working = session.compacting = false
    },
    'session.compacted': session => {
      const input = { trigger: session.trigger, compact_summary: session.lastText }
      session.compacting = false
      later(session, () => ask(session, 'PostCompact', input))
      if (!session.parent) later(session, () => ask(session, 'SessionStart', { source: 'compact' }))
    },
    'message.part.updated': (session, { part }) => partUpdated(session, part),
    'permission.asked': (session, { id, tool }) => {
      const call = session.calls.get(tool?.callID)
      if (call) later(session, () => permission(session, id, call))
    },
  }

  const hooks: Hooks = {
    async config(config) {
      servers = Object.keys(config.mcp ?? {})
    },

    async event({ event: { type, properties } }) {
      const { sessionID, info, part } = properties as Fields
      if (type === 'session.created') {
        sessionOf(info.id, true).parent = info.parentID ? sessionOf(info.parentID) : undefined
      }
      const session = sessions.get(sessionID ?? part?.sessionID ?? info?.id)
      if (session) onEvent[type]?.(session, properties)
    },

    async 'chat.message'({ sessionID }, { message, parts }) {
      const session = sessionOf(sessionID)
      const continued = session.stopRounds > 0 && !session.started // by an earlier `run`
      session.agent = message.agent
      session.prompt = { agent: message.agent, model: message.model }
      session.halted = false
      await start(session)
      const prompt = parts.flatMap((part: Fields) => part.text ?? part.prompt ?? []).join('\n')
      if (!(session.parent || continued || prompt === session.ownPrompt)) {
        session.stopRounds = 0
        const { deny, halt } = await ask(session, 'UserPromptSubmit', { prompt })
        if (deny !== undefined && halt === undefined) tell(deny)
        if ((deny ?? halt) !== undefined) throw new Error(deny ?? halt)
      }
      session.ownPrompt = undefined
      session.working = true
      const context = session.context.waiting.splice(0)
      if (context.length) parts.push(hiddenPart(message, `prt_${message.id.slice(4)}`, context))
    },

    async 'tool.execute.before'({ tool, sessionID, callID }, { args }) {
      const session = sessionOf(sessionID)
      const call = { tool, id: callID, servers, args }
      const { deny, input } = await ask(session, 'PreToolUse', call)
      if (deny !== undefined) throw new Error(deny)
      if (input) {
        for (const key of Object.keys(args)) delete args[key] // a new object would be ignored
        Object.assign(args, input)
      }
      session.calls.set(callID, call)
    },

    async 'tool.execute.after'({ tool, sessionID, callID, args }, output: Fields) {
      const session = sessionOf(sessionID)
      session.calls.delete(callID)
      const isMcp = Array.isArray(output?.content)
      const content = isMcp ? output.content : [{ type: 'text', text: output?.output ?? '' }]
      const failed = tool === 'bash' ? output.metadata?.exit !== 0 : output?.isError === true
      const call = { tool, id: callID, servers, args, content }
      const { result } = await ask(session, failed ? 'PostToolUseFailure' : 'PostToolUse', call)
      if (!result?.content) return
      const text = result.content.map(block => block.text ?? '').join('\n')
      // The original must not stay behind in an attachment, nor in the preview that is stored.
      if (isMcp) Object.assign(output, { content: result.content, structuredContent: undefined })
      else Object.assign(output, { output: text, attachments: undefined })
      for (const key of ['output', 'preview']) if (output.metadata?.[key]) output.metadata[key] = text
    },

    async 'experimental.chat.messages.transform'(_, { messages }) {
      const session = sessions.get(messages[0]?.info.sessionID ?? '')
      if (!session) return
      await session.pending
      if (session.halted && !session.compacting) {
        void client.session.abort({ path: { id: session.id } })
        throw new Error('A hook ended the turn.')
      }
      session.context.insertInto(messages, !session.compacting)
    },

    async 'experimental.session.compacting'({ sessionID }, { context }) {
      const session = sessionOf(sessionID)
      await start(session)
      const input = { trigger: session.trigger, custom_instructions: null }
      const { instructions } = await ask(session, 'PreCompact', input)
      session.compacting = true
      if (instructions) context.push(instructions)
    },

    async 'experimental.text.complete'({ sessionID }, { text }) {
      sessionOf(sessionID).lastText = text
    },

    async dispose() {
      for (const session of [...sessions.values()].reverse()) {
        if (isOneShot) onEvent['session.idle']!(session, {}) // `run` may leave before that event is heard
        await session.pending
        if (session.goOn === undefined) await end(session)
        else await runAgain(session.id, session.goOn, Math.max(session.stopRounds, 1), directory)
      }
      resident.stop()
    },
  }
  return hooks
}
