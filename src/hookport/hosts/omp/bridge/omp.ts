// An OMP extension that gives its events to hookport's worker, and acts on the answers.

import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import type { ExtensionAPI, ExtensionContext } from '@oh-my-pi/pi-coding-agent'
import { MCPManager } from '@oh-my-pi/pi-coding-agent/mcp'
import {
  type Found,
  printable,
  type Resident,
  residentsFor,
  STOP_CAPPED,
  STOP_ROUNDS,
} from '../../../install/typescript/resident.ts'
import type { Fields } from '../../../install/typescript/worker.ts'

// OMP gives up on a handler after 30 s, and for a prompt it would then go on unguarded.
const HANDLER_SECONDS = 30
const MARGIN_SECONDS = 3

/** Called by a loader, once for the main session and once for each subagent. */
export function start(pi: ExtensionAPI, found: Found, loader: string) {
  const folder = process.cwd()
  const hasHooks = ['settings.json', 'settings.local.json'].some(name => existsSync(resolve('.omp', name)))
  for (const resident of residentsFor(found, loader, folder, hasHooks ? folder : found.project)) {
    answerEvents(pi, resident)
  }
}

function answerEvents(pi: ExtensionAPI, resident: Resident) {
  let waiting: string[] = [] // context for the next prompt
  let ownPrompt: string | undefined // a continuation, which is not the user's prompt
  let stopRounds = 0
  let halted = false
  let subagentStopped = false
  let trigger = 'manual'
  let instructions: string | undefined
  let left: Fields = {} // the session being switched away from
  const calls = new Map<string, Fields>()
  const conflicted = new Set<string>() // a write to `conflict://1` changes one of these

  function agentType(ctx: ExtensionContext): string | undefined {
    const init = ctx.sessionManager.getEntries().find(entry => entry.type === 'session_init')
    return init && (init.agent ?? 'task')
  }

  function baseOf(ctx: ExtensionContext): Fields {
    const id = ctx.sessionManager.getSessionId()
    const transcript_path = ctx.sessionManager.getSessionFile() ?? ''
    const base = { session_id: id, transcript_path, cwd: ctx.cwd, permission_mode: 'default' }
    const agent_type = agentType(ctx)
    if (!agent_type) return base
    const session_id = [...resident.sessions.keys()].at(-1) ?? id
    return { ...base, session_id, agent_id: id, agent_type }
  }

  function ask(ctx: ExtensionContext, event: string, input: Fields, base?: Fields) {
    const limit = event === 'PreToolUse' ? toolCallSeconds() : HANDLER_SECONDS
    const seconds = Math.max(limit - MARGIN_SECONDS, limit / 2)
    return resident.ask(event, () => ({ seconds, base: base ?? baseOf(ctx), input }))
  }

  function toolCallSeconds(): number {
    try {
      return pi.pi.settings.get('extensionHandlers.toolCallTimeoutMs') / 1000 || HANDLER_SECONDS
    } catch {
      return HANDLER_SECONDS // an embedded session has no global settings
    }
  }

  function tell(ctx: ExtensionContext, text: string) {
    if (ctx.hasUI) ctx.ui.notify(printable(text), 'warning')
    else console.error(printable(text))
  }

  const hidden = (context: string[]) => ({
    customType: 'hookport',
    content: context.join('\n'),
    display: false,
  })

  function addContext(ctx: ExtensionContext, context?: string[]) {
    if (context && ctx.isIdle()) waiting.push(...context)
    else if (context) pi.sendMessage(hidden(context), { deliverAs: 'aside' })
  }

  function halt(ctx: ExtensionContext, reason: string) {
    halted = true
    if (reason) tell(ctx, reason)
    ctx.abort()
  }

  async function start(ctx: ExtensionContext, source: string) {
    resident.sessions.set(ctx.sessionManager.getSessionId(), {
      tell: text => tell(ctx, text),
      late(context, wake) {
        if (!(wake && ctx.isIdle())) return addContext(ctx, context)
        ownPrompt = context.join('\n')
        pi.sendMessage(hidden(context), { deliverAs: 'followUp', triggerTurn: true })
      },
    })
    addContext(ctx, (await ask(ctx, 'SessionStart', { source })).context)
  }

  async function end(ctx: ExtensionContext, reason: string, base: Fields) {
    await ask(ctx, 'SessionEnd', { reason }, base)
    resident.sessions.delete(base.session_id)
    waiting = []
  }

  function callOf(event: { toolName: string; toolCallId: string; input: object }): Fields {
    const { toolName: tool, toolCallId: id, input: args } = event
    const tools = tool.startsWith('mcp__') ? MCPManager.instance()?.getTools() : undefined
    const found = tools?.find(candidate => candidate.name === tool)
    const mcp = found?.mcpServerName && [found.mcpServerName, found.mcpToolName]
    return { tool, id, mcp, home: homedir(), conflicted: [...conflicted], args }
  }

  pi.on('session_start', async (_, ctx) => {
    if (agentType(ctx)) return addContext(ctx, (await ask(ctx, 'SubagentStart', {})).context)
    const resumed = ctx.sessionManager.getEntries().some(entry => entry.type === 'message')
    await start(ctx, resumed ? 'resume' : 'startup')
  })

  pi.on('session_before_switch', (_, ctx) => void (left = baseOf(ctx)))

  pi.on('session_switch', async ({ reason }, ctx) => {
    await end(ctx, reason === 'new' ? 'clear' : 'resume', left)
    await start(ctx, reason === 'new' ? 'clear' : reason)
  })

  pi.on('session_shutdown', async (_, ctx) => {
    if (agentType(ctx)) return
    await end(ctx, 'other', baseOf(ctx))
    if (!resident.sessions.size) resident.stop()
  })

  pi.on('before_agent_start', async ({ prompt }, ctx) => {
    const isOwn = prompt === ownPrompt
    ownPrompt = undefined
    halted = subagentStopped = false
    if (!isOwn && !agentType(ctx)) {
      stopRounds = 0
      const answer = await ask(ctx, 'UserPromptSubmit', { prompt })
      const refusal = answer.deny ?? answer.halt
      if (refusal !== undefined) return halt(ctx, refusal)
      waiting.push(...(answer.context ?? []))
    }
    return waiting.length ? { message: hidden(waiting.splice(0)) } : undefined
  })

  pi.on('tool_call', async (event, ctx) => {
    const call = callOf(event)
    // OMP makes the session's file only after the calls of the first reply are decided.
    const file = ctx.sessionManager.getSessionFile()
    const unsaved = file && !existsSync(file) ? ctx.sessionManager.getEntries() : undefined
    const answer = await ask(ctx, 'PreToolUse', { ...call, unsaved })
    addContext(ctx, answer.context)
    let reason = answer.deny
    if (answer.ask !== undefined) {
      const shown = JSON.stringify(answer.input ?? event.input).slice(0, 2000)
      const question = printable(`${answer.ask}\n${shown}`)
      const agreed = ctx.hasUI && (await ctx.ui.confirm(`Run ${event.toolName}?`, question))
      if (!agreed) reason = answer.ask
    }
    if (reason !== undefined) {
      if (answer.halt !== undefined) halt(ctx, answer.halt)
      return { block: true, reason }
    }
    calls.set(event.toolCallId, { ...call, args: answer.input ?? call.args })
    return answer.input && { input: answer.input }
  })

  pi.on('tool_approval_requested', async ({ toolCallId }, ctx) => {
    const call = calls.get(toolCallId)
    if (call) await ask(ctx, 'PermissionRequest', call)
  })

  pi.on('tool_result', async (event, ctx) => {
    if (event.toolName === 'read' && /⚠ .*unresolved conflict/.test(textOf(event))) {
      conflicted.add(String(event.input.path))
    }
    const name = event.isError ? 'PostToolUseFailure' : 'PostToolUse'
    const answer = await ask(ctx, name, { ...callOf(event), content: event.content })
    addContext(ctx, answer.context)
    if (answer.halt !== undefined) halt(ctx, answer.halt)
    // Without `isError`, OMP would take a replaced failure for a success.
    return answer.result && ({ isError: event.isError, ...answer.result } as Fields)
  })

  pi.on('session_stop', async (event, ctx) => {
    if (halted) return
    const last_assistant_message = textOf(event.last_assistant_message)
    const input = { stop_hook_active: stopRounds > 0, last_assistant_message }
    const answer = await ask(ctx, 'Stop', input)
    if (answer.halt) tell(ctx, answer.halt)
    if (answer.deny === undefined || answer.halt !== undefined) return
    if (++stopRounds > STOP_ROUNDS) return tell(ctx, STOP_CAPPED)
    ownPrompt = answer.deny
    return { decision: 'block' as const, reason: answer.deny }
  })

  pi.on('agent_end', async (event, ctx) => {
    calls.clear()
    if (event.willContinue || subagentStopped || !agentType(ctx)) return
    subagentStopped = true
    await ask(ctx, 'SubagentStop', {
      stop_hook_active: false,
      agent_transcript_path: ctx.sessionManager.getSessionFile() ?? '',
      last_assistant_message: textOf(event.messages.findLast(({ role }) => role === 'assistant')),
    })
  })

  pi.on('auto_compaction_start', () => void (trigger = 'auto'))
  pi.on('auto_compaction_end', () => void (trigger = 'manual'))

  pi.on('session_before_compact', async (event, ctx) => {
    const input = { trigger, custom_instructions: event.customInstructions ?? null }
    const answer = await ask(ctx, 'PreCompact', input)
    instructions = answer.instructions
    if (answer.deny === undefined) return
    tell(ctx, answer.deny)
    return { cancel: true }
  })

  pi.on('session.compacting', () => (instructions ? { context: [instructions] } : undefined))

  pi.on('session_compact', async ({ compactionEntry }, ctx) => {
    await ask(ctx, 'PostCompact', { trigger, compact_summary: compactionEntry.summary })
    if (!agentType(ctx)) await start(ctx, 'compact')
  })
}

function textOf(message?: Fields): string {
  const blocks: Fields[] = Array.isArray(message?.content) ? message.content : []
  return blocks.flatMap(block => (block.type === 'text' ? [block.text] : [])).join('\n')
}
