export interface NodeRoom {
  vcpus: number;
  memoryMib: number;
  maxPods?: number | undefined;
}

/** How many new nodes hold what `size` old ones do. Never fewer, since pods may insist on nodes of their own. */
export function replacementSize(size: number, old: NodeRoom | undefined, next: NodeRoom | undefined): number {
  if (!old || !next) return size;
  const pods = old.maxPods && next.maxPods ? (size * old.maxPods) / next.maxPods : 0;
  return Math.ceil(Math.max(size, (size * old.vcpus) / next.vcpus, (size * old.memoryMib) / next.memoryMib, pods));
}
