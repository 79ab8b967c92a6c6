export default async function (pi: unknown) {
  const start = process.cwd()
  const checkout = checkoutOf(start)
  if (!checkout || existsSync(join(start, '.omp/extensions', bridge.name))) return
  const code = fileIn(checkout, `.omp/hookport/${bridge.name}/omp.ts`)
  if (code) (await import(code)).default(pi, checkout)
}
