// Written by `hookport install`. It loads one project's bridge in that project's subfolders and
// worktrees, where the agent would not, and does nothing anywhere else.

import { createHash } from 'node:crypto'
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

const bridge = { projectDigest: '', name: '' }

/** The project, or the worktree of it, that `start` is in. */
function checkoutOf(start: string): string | undefined {
  for (let folder = realpathSync(start); folder !== dirname(folder); folder = dirname(folder)) {
    if (isProject(folder) || isProject(mainCheckout(folder))) return folder
  }
}

function isProject(folder: string): boolean {
  return createHash('sha256').update(folder).digest('hex') === bridge.projectDigest
}

/** A worktree's `.git` is a file that points to `.git/worktrees/NAME` in the main checkout. */
function mainCheckout(folder: string): string {
  const file = join(folder, '.git')
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return folder
  const gitFolder = resolve(folder, readFileSync(file, 'utf8').replace('gitdir:', '').trim())
  return gitFolder.replace(/\/\.git\/worktrees\/[^/]+$/, '')
}

/** A worktree has only what is committed, so the main checkout supplies the rest. */
function fileIn(checkout: string, path: string): string | undefined {
  return [checkout, mainCheckout(checkout)].map(root => join(root, path)).find(existsSync)
}
