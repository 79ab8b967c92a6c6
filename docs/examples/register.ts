// In a TypeScript mod of your own: have a script, or a Python policy, answer PreToolUse.
import type { Register } from 'claude-code'
import { fold, refusal } from './fold.ts'

const TARGET = ['--command', '"$CLAUDE_PROJECT_DIR"/guard.sh'] // or ['--policy', 'guard.py']

export const register: Register = on => {
  on('classic.PreToolUse', async ($, e, next) => {
    const base = { session_id: await $.session.id(), cwd: await $.session.cwd() }
    const { CLAUDE_PLUGIN_ROOT, CLAUDE_PLUGIN_DATA, ...env } = await $.process.hookEnv()
    const run = await $.process.run(
      ['hookport', 'dispatch', ...TARGET, '--format', 'classic', '--base', JSON.stringify(base)],
      { stdin: JSON.stringify(e), env, cwd: env.CLAUDE_PROJECT_DIR },
    )
    if (run.exitCode !== 0) throw new Error(run.stderr)
    if (run.stderr) $.ui.toast(run.stderr)
    // Without next(e), the user's settings hooks would not run.
    return fold(await next(e), JSON.parse(run.stdout))
  }).catch(($, e, next) => refusal('PreToolUse', `the guard failed: ${next.error.message}`))
}
