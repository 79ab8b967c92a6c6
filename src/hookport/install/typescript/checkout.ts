// Written by `hookport install`. It loads one project's bridge in that project's subfolders and
// worktrees, where the agent would not, and does nothing anywhere else.

import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

const bridge = { project: '', name: '' }

/** The project, or the worktree of it, that `start` is in. */
function checkoutOf(start: string): string | undefined {
  for (let folder = realpathSync(start); folder !== dirname(folder); folder = dirname(folder)) {
    if (folder === bridge.project || isWorktree(folder)) return folder
  }
}

function isWorktree(folder: string): boolean {
  const file = join(folder, '.git')
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false
  const gitFolder = resolve(folder, readFileSync(file, 'utf8').replace('gitdir:', '').trim())
  return dirname(gitFolder) === join(bridge.project, '.git/worktrees')
}

/** A worktree has only what is committed, so the main checkout supplies the rest. */
function fileIn(checkout: string, path: string): string | undefined {
  return [join(checkout, path), join(bridge.project, path)].find(file => existsSync(file))
}
