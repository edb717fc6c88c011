import { useLocalStorage } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { v4 as uuid } from "uuid";
import type { Api } from "../../api/client";
import { queryClient } from "../../api/queries";
import { useSignal } from "../../shell/hooks";
import { useAccount } from "../account/account";
import { groupedBy, opinionOf, verdictsQuery } from "../evaluation/outcomes";

const COLLEAGUES_MS = 4000;

type Sent = Required<Api["NewVerdictRequest"]>;
export type Said = Omit<Sent, "id" | "key">;
export type Draft = Omit<Said, "finding">;

/** What is written about an item but not yet sent, by the item's key. It outlives the tab. */
export function useDrafts(evaluation: number) {
  const [drafts, setDrafts] = useLocalStorage<Record<string, Partial<Draft> | undefined>>({
    key: `coverslip/drafts/${useAccount().user.id}/${evaluation}`,
    defaultValue: {},
    getInitialValueInEffect: false,
  });
  const setDraft = (key: string, draft?: Partial<Draft>) => setDrafts({ ...drafts, [key]: draft });
  return [drafts, setDraft] as const;
}

/** Each reviewer's standing verdicts, with this tab's own that the server may not list yet. */
export function useVerdicts(evaluation: number) {
  const { outbox, user } = useAccount();
  useSignal(outbox.changed);
  const url = `/api/evaluations/${evaluation}/verdicts/`;
  const query = useQuery({
    queryKey: ["verdicts-since", evaluation],
    queryFn: async () => ({
      askedAt: performance.now(),
      list: await queryClient.fetchQuery(verdictsQuery(evaluation)),
    }),
    refetchInterval: COLLEAGUES_MS,
    gcTime: 0,
  });
  const [delivered, setDelivered] = useState<{ at: number; body: Sent }[]>([]);
  useEffect(
    () =>
      outbox.whenDelivered((entry) => {
        const now = { at: performance.now(), body: entry.body as Sent };
        if (entry.url === url) setDelivered((before) => [...before, now]);
      }),
    [outbox, url],
  );

  const list = query.data?.list ?? [];
  // The oldest first.
  const own = new Map(list.filter(({ is_own }) => is_own).map((each) => [each.key, each]));
  const unlisted = [
    ...delivered.filter(({ at }) => at >= (query.data?.askedAt ?? 0)),
    ...outbox.to<Sent>(url).filter((entry) => !entry.refusal),
  ];
  for (const { body } of unlisted) {
    const before = own.get(body.key);
    const fresh = body.finding === "reference-wrong" ? "proposed" : null;
    const correction = before && opinionOf(before) === opinionOf(body) ? before.correction : fresh;
    own.delete(body.key);
    if (body.finding !== "withdrawn")
      own.set(body.key, { ...body, correction, user: user.name, is_own: true });
  }
  const verdicts = groupedBy(
    [...own.values(), ...list.filter(({ is_own }) => !is_own)],
    ({ key }) => key,
  );
  const give = (item: Api["Item"], said: Said) => {
    const { finding, label, cause, comment } = said;
    const body: Sent = { id: uuid(), key: item.key, finding, label, cause, comment };
    outbox.add(url, body, `A verdict on ${item.name}`);
  };
  return { query, verdicts, own, give };
}
