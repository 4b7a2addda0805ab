export function sets() {
  return { data: [], layout: {} };
}
