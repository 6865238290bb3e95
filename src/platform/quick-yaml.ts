/** Costs no start-up time, unlike the `yaml` package, but its errors do not say where the fault is. */
export function parseYamlQuickly(text: string): unknown {
  return Bun.YAML.parse(text);
}
