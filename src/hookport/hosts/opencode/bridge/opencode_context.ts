// Context that the model reads and the user does not see, between a session's stored messages.

import type { Fields } from '../../../install/typescript/worker.ts'

type Message = { info: Fields; parts: Fields[] }

export class HiddenContext {
  waiting: string[] = []
  private placed = new Map<string, string[]>() // by the id of the message that it follows

  /** Each text keeps its place in later requests, which also keeps the prompt cache valid. */
  insertInto(messages: Message[], placeWaiting: boolean) {
    const last = messages.at(-1)?.info.id
    if (last && placeWaiting && this.waiting.length) {
      this.placed.set(last, [...(this.placed.get(last) ?? []), ...this.waiting.splice(0)])
    }
    const user = messages.findLast(({ info }) => info.role === 'user')?.info
    for (let at = messages.length - 1; at >= 0 && user; at--) {
      const context = this.placed.get(messages[at]!.info.id)
      if (!context) continue
      const info = { ...user, id: `${messages[at]!.info.id}h` }
      messages.splice(at + 1, 0, { info, parts: [hiddenPart(info, `prt_${info.id}`, context)] })
    }
  }
}

export function hiddenPart(message: Fields, id: string, context: string[]) {
  const { id: messageID, sessionID } = message
  return { id, sessionID, messageID, type: 'text' as const, text: context.join('\n'), synthetic: true }
}
