import { Group, NativeSelect, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Api, api, data } from "../../api/client";
import { modelsQuery, whileRunning } from "../../api/queries";
import { JobProgress } from "../../shell/JobProgress";
import { Problem } from "../../shell/states";
import { count } from "../../shell/words";
import { givesSubtypes } from "../models/recipes";

const ROUTE = "/api/studies/{study_id}/models/{model_id}/";

interface Props {
  study: Api["StudyDetail"];
  onReady(model: number | null): void;
}

/** Puts a model into the matrix as one more reader, letting it read first if it has not. */
export function ModelReader({ study, onReady }: Props) {
  const models = useQuery(modelsQuery(study.project)).data?.filter(givesSubtypes) ?? [];
  const [model, setModel] = useState(0);
  const own = { params: { path: { study_id: study.id, model_id: model } } };
  const reader = useQuery({
    queryKey: ["model-reader", own],
    queryFn: async ({ client, queryKey }) => {
      const found = await data(api.GET(ROUTE, own));
      const isOver = ["failed", "cancelled"].includes(found?.job.state);
      const mustStart = !found || (isOver && !client.getQueryData(queryKey));
      return mustStart ? data(api.POST(ROUTE, own)) : found;
    },
    enabled: model > 0,
    refetchInterval: ({ state }) => whileRunning([state.data?.job]),
    gcTime: 0,
  });
  const ready = reader.data?.job.state === "done" ? model : null;
  useEffect(() => onReady(ready), [onReady, ready]);
  if (!models.length) return null;
  return (
    <Group>
      <NativeSelect
        aria-label="A model as one more reader"
        data={[
          { value: "0", label: "The readers alone" },
          ...models.map(({ id, name }) => ({ value: String(id), label: `With the model ${name}` })),
        ]}
        value={model}
        onChange={(event) => setModel(Number(event.target.value))}
      />
      {ready && (
        <Text size="sm" c="dimmed">
          It has no say in the consensus. Left out, as it learnt from their cases:{" "}
          {count(reader.data!.seen_items, "item")}.
        </Text>
      )}
      <Problem error={reader.error} />
      <JobProgress job={reader.data?.job} />
    </Group>
  );
}
