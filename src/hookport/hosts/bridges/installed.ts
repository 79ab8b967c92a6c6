// `hookport install` writes this file. This copy lets the bridges be type-checked.
import type { Installed } from './worker.ts'

export declare const installed: Installed
