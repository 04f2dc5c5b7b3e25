export const HOURS_A_MONTH = 730;

/** Dollars a month by item; null where the price is unknown. An item that is not there costs nothing. */
export type Bill = ReadonlyMap<string, number | null>;

/** The spec's region or location, and the one whose prices were used. */
export interface PriceRegions {
  region: string;
  priceRegion: string;
}

export interface BillChange extends PriceRegions {
  monthlyUsd: number;
  deltaUsd: number;
  items: { item: string; monthlyUsd: number | null; deltaUsd: number | null }[];
  notes: string[];
}

/** The totals are the sums of the items as they are shown, and leave the unknown ones out. */
export function costOf(before: Bill, after: Bill, regions: PriceRegions, notes: string[]): BillChange {
  const amount = (bill: Bill, item: string): number | null =>
    bill.get(item) === null ? null : cents(bill.get(item) ?? 0);
  const items = [...new Set([...after.keys(), ...before.keys()])]
    .map((item) => {
      const [old, monthlyUsd] = [amount(before, item), amount(after, item)];
      return { item, monthlyUsd, deltaUsd: old === null || monthlyUsd === null ? null : cents(monthlyUsd - old) };
    })
    .filter(({ monthlyUsd, deltaUsd }) => monthlyUsd !== 0 || deltaUsd !== 0);
  const total = (key: "monthlyUsd" | "deltaUsd"): number =>
    cents(items.reduce((sum, item) => sum + (item[key] ?? 0), 0));
  return { monthlyUsd: total("monthlyUsd"), deltaUsd: total("deltaUsd"), ...regions, items, notes };
}

function cents(dollars: number): number {
  return Math.round(dollars * 100) / 100 || 0;
}
