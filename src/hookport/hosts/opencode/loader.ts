// Has hookport answer OpenCode's events. `hookport install` writes this file.
// Each line of shell prints where hookport's bridge is, and which policies it is to run.

import { spawnSync } from 'node:child_process'
import type { Hooks, PluginInput } from '@opencode-ai/plugin'

const lines: string[] = []

export async function plugin(input: PluginInput): Promise<Hooks> {
  let hooks: Hooks = {}
  for (const line of lines) {
    const options = { cwd: input.directory, encoding: 'utf8' } as const
    const run = spawnSync('/bin/sh', ['-c', line, import.meta.dirname], options)
    try {
      if (run.status !== 0) throw run.error ?? run.stderr.trim()
      const found = JSON.parse(run.stdout || '{}')
      if (found.code) hooks = (await import(found.code)).start(input, found, import.meta.dirname, hooks)
      else if (run.stderr) console.error(run.stderr.trim())
    } catch (error) {
      return { 'tool.execute.before': () => Promise.reject(new Error(`${error}\nThen start OpenCode again.`)) }
    }
  }
  return hooks
}
