export async function plugin(input: { directory: string }) {
  const checkout = checkoutOf(input.directory)
  if (!checkout || existsSync(join(checkout, `.opencode/plugins/${bridge.name}.ts`))) return {}
  const code = fileIn(checkout, `.opencode/hookport/${bridge.name}/opencode.ts`)
  return code ? (await import(code)).hookport(input, checkout) : {}
}
