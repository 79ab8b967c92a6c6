// Two answers to a classic event as one, no weaker than either.

type Answer = Record<string, any>

const STRICTNESS = ['allow', 'ask', 'deny']

/** `first` is usually what `next(e)` gave. For other fields than refusals, `second` wins. */
export function fold(first: Answer, second: Answer): Answer {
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
