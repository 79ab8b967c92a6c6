// `opencode run` exits as soon as its session is idle, so a Stop that sends the model back to work
// has to start another `run` on the same session.

import { spawn } from 'node:child_process'

const ROUND = 'HOOKPORT_STOP_ROUND'
const VALUED = ['--model', '-m', '--agent', '--format', '--variant']
const SWITCHES = ['--auto', '--thinking', '--dangerously-skip-permissions']

const args = process.argv.slice(2)
const flags = args.includes('--') ? args.slice(0, args.indexOf('--')) : args

export const isOneShot =
  flags.includes('run') && !flags.some(flag => /^(-i|--interactive|--attach)(=|$)/.test(flag))

/** How many Stops were blocked by the runs that started this one. */
export function roundsBefore(session: string): number {
  const [id, rounds] = (process.env[ROUND] ?? '').split(' ')
  return id === session ? Number(rounds) : 0
}

export function runAgain(session: string, prompt: string, rounds: number, cwd: string) {
  const kept = flags.filter(
    (flag, at) =>
      [...VALUED, ...SWITCHES].includes(flag.split('=')[0]!) || VALUED.includes(flags[at - 1]!),
  )
  const child = spawn(process.execPath, ['run', '--session', session, ...kept], {
    cwd,
    env: { ...process.env, PWD: cwd, [ROUND]: `${session} ${rounds}` },
    stdio: ['pipe', 'inherit', 'inherit'],
  })
  child.stdin.on('error', () => {}).end(prompt)
  return new Promise((resolve, reject) => child.on('exit', resolve).on('error', reject))
}
