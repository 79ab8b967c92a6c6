// Several answers to a classic event as one, no weaker than any of them.

/** What a mod's handler returns. */
export type Answer = Record<string, any>

const STRICTNESS = ['allow', 'ask', 'defer', 'deny']

/**
 * The strictest verdict wins, and reasons for refusing and contexts add up. Of any other field the
 * last value stands. The first answer is usually what `next(e)` gave.
 */
export function fold(...answers: (Answer | undefined)[]): Answer {
  return answers.reduce<Answer>((folded, answer) => foldTwo(folded, withoutUndefined(answer)), {})
}

/** A key that is there without a value must not undo an earlier answer's. */
function withoutUndefined(answer?: Answer): Answer {
  return Object.fromEntries(Object.entries(answer ?? {}).filter(([, value]) => value !== undefined))
}

function foldTwo(first: Answer, second: Answer): Answer {
  const both = { ...first, ...second }
  const inBoth = (key: string) => first[key] !== undefined && second[key] !== undefined
  const keepFirst = (key: string) => {
    if (first[key] === undefined) delete both[key]
    else both[key] = first[key]
  }
  for (const key of ['additionalContext', 'watchPaths'].filter(inBoth)) {
    both[key] = [...first[key], ...second[key]]
  }
  for (const key of ['deny', 'block'].filter(inBoth)) {
    both[key] = [...new Set([first[key], second[key]])].join('\n')
  }
  // A later `false` must not undo a halt, nor a later `null` a redaction.
  for (const key of ['preventContinuation', 'updatedToolOutput', 'updatedMCPToolOutput'].filter(inBoth)) {
    if (second[key] === (key === 'preventContinuation' ? false : null)) keepFirst(key)
  }
  if (both.deny !== undefined) {
    for (const key of ['ask', 'allow', 'updatedInput']) delete both[key]
  } else if (both.ask !== undefined) {
    both.ask = first.ask ?? second.ask
    if (second.allow) keepFirst('updatedInput')
    delete both.allow
  }
  if (first.decision?.behavior === 'deny') {
    const message = [first.decision.message, second.decision?.message].filter(Boolean).join('\n')
    const interrupt = first.decision.interrupt || second.decision?.interrupt
    both.decision = { behavior: 'deny', ...(message && { message }), ...(interrupt && { interrupt }) }
  } else if (first.decision && second.decision?.behavior === 'allow') {
    both.decision = { ...first.decision, ...second.decision }
  }
  if (STRICTNESS.indexOf(first.permissionDecision) >= STRICTNESS.indexOf(second.permissionDecision)) {
    keepFirst('permissionDecision')
    keepFirst('permissionDecisionReason')
  }
  if (both.block !== undefined && both.permissionDecision !== 'deny') {
    for (const key of ['permissionDecision', 'permissionDecisionReason']) delete both[key]
  }
  return both
}

/** The answer that refuses an event. */
export function refusal(event: string, reason: string): Answer {
  if (event === 'PreToolUse') return { deny: reason }
  if (event === 'PermissionRequest') return { decision: { behavior: 'deny', message: reason } }
  return { block: reason }
}
