import { byName, type Queue, sum } from "../model.ts";

export interface Branch {
  queue: Queue;
  depth: number;
  /** Its own guarantee, or else the sum of its children's. */
  guarantee: number;
  /** Its own name, and those of all the queues below it. */
  names: string[];
}

/** Lists each queue once, after its parent. One whose parent is missing, or that is in a cycle, becomes a root. */
export function queueTree(queues: Iterable<Queue>): Branch[] {
  const sorted = [...queues].sort((a, b) => byName(a.name, b.name));
  const children = Map.groupBy(sorted, (queue) => queue.parent);
  const known = new Set(sorted.map((queue) => queue.name));
  const seen = new Set<string>();
  const visit = (queue: Queue, depth: number): Branch[] => {
    if (seen.has(queue.name)) return [];
    seen.add(queue.name);
    const below = (children.get(queue.name) ?? []).flatMap((child) => visit(child, depth + 1));
    const guarantee = queue.guarantee ?? sum(below, (each) => (each.depth === depth + 1 ? each.guarantee : 0));
    return [{ queue, depth, guarantee, names: [queue.name, ...below.map((each) => each.queue.name)] }, ...below];
  };
  const roots = sorted.filter((queue) => !known.has(queue.parent ?? ""));
  return [...roots, ...sorted].flatMap((queue) => visit(queue, 0));
}
