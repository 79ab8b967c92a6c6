// Has hookport answer OMP's events. `hookport install` writes this file.
// Each line of shell prints where hookport's bridge is, and which policies it is to run.

import { spawnSync } from 'node:child_process'
import type { ExtensionAPI } from '@oh-my-pi/pi-coding-agent'

const lines: string[] = []

export default async function (pi: ExtensionAPI) {
  for (const line of lines) {
    const run = spawnSync('/bin/sh', ['-c', line, import.meta.dirname], { encoding: 'utf8' })
    try {
      if (run.status !== 0) throw run.error ?? run.stderr.trim()
      const found = JSON.parse(run.stdout || '{}')
      if (found.code) (await import(found.code)).start(pi, found, import.meta.dirname)
      else if (run.stderr) console.error(run.stderr.trim())
    } catch (error) {
      console.error(error)
      pi.on('tool_call', () => ({ block: true, reason: `${error}\nThen start OMP again.` }))
    }
  }
}
