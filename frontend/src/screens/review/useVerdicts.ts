import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { v4 as uuid } from "uuid";
import type { Api } from "../../api/client";
import { queryClient } from "../../api/queries";
import { useSignal } from "../../shell/hooks";
import { useAccount } from "../account/account";
import { verdictsQuery } from "../evaluation/outcomes";

const COLLEAGUES_MS = 4000;

type Sent = Required<Api["NewVerdictRequest"]>;
export type Said = Omit<Sent, "id" | "key">;
export type Verdicts = Map<string, Said & { user: string }>;

/** Everyone's latest verdicts, under this tab's own that the server's list may not have yet. */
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

  const verdicts: Verdicts = new Map(query.data?.list.map((each) => [each.key, each]));
  const own = [
    ...delivered.filter(({ at }) => at >= (query.data?.askedAt ?? 0)),
    ...outbox.to<Sent>(url).filter((entry) => !entry.refusal),
  ];
  for (const { body } of own) {
    if (body.finding === "withdrawn") verdicts.delete(body.key);
    else verdicts.set(body.key, { ...body, user: user.name });
  }
  const give = (item: Api["Item"], said: Said) => {
    const { finding, label, cause, comment } = said;
    const body: Sent = { id: uuid(), key: item.key, finding, label, cause, comment };
    outbox.add(url, body, `A verdict on ${item.name}`);
  };
  return { query, verdicts, give };
}
