import { queryOptions } from "@tanstack/react-query";
import { type Api, api, data, ofEvaluation } from "../../api/client";
import { whileRunning } from "../../api/queries";

export type QueueName = Api["Item"]["outcome"] | "controversial";
export type Evaluation = Api["EvaluationDetail"];

/** Each queue, with what it holds for slides and for figures. */
export const QUEUES: Record<QueueName, { title: string; tumour: string; mitosis?: string }> = {
  "false-positive": {
    title: "False positives",
    tumour: "Slides without a lesion, in which the model called one.",
    mitosis: "Detections where no mitosis is marked, and second detections of one that is.",
  },
  "false-negative": {
    title: "False negatives",
    tumour: "Slides with a lesion, in which the model called none.",
    mitosis: "Marked mitoses that the model did not find.",
  },
  "wrong-class": {
    title: "Wrong class",
    tumour: "One lesion called another, such as DCIS called IDC.",
    mitosis: "Mitoses that the model gave another subtype.",
  },
  controversial: {
    title: "Controversial",
    tumour: "Slides that pass the thresholds of two lesions.",
  },
  "true-positive": {
    title: "True positives",
    tumour: "Slides with a lesion that the model called rightly.",
    mitosis: "Mitoses on which the model and the reference agree.",
  },
  "true-negative": { title: "True negatives", tumour: "Slides rightly called free of lesions." },
};

export const queuesOf = (evaluation: Evaluation) =>
  (Object.keys(QUEUES) as QueueName[]).filter((name) => QUEUES[name][evaluation.family]);

export const FINDINGS: Record<string, string> = {
  "model-wrong": "Model wrong",
  "reference-wrong": "Reference wrong",
  "cannot-tell": "Cannot tell",
  "reviewers-disagree": "Reviewers disagree",
};

type Verdict = Api["GivenVerdict"];

/** Only a wrong reference has a label to agree on. */
export const opinionOf = ({ finding, label }: Pick<Verdict, "finding" | "label">) =>
  finding === "reference-wrong" ? `${finding} ${label}` : finding;

export const isDisputed = (verdicts: Verdict[]) => new Set(verdicts.map(opinionOf)).size > 1;

/** What an item's verdicts come to, in a few words. */
export function standingOf(verdicts: Verdict[]): string | undefined {
  if (verdicts.some(({ correction }) => correction === "verified")) return "Corrected";
  if (isDisputed(verdicts)) return FINDINGS["reviewers-disagree"];
  if (verdicts.some(({ correction }) => correction === "rejected")) return "Correction rejected";
  return verdicts[0] && FINDINGS[verdicts[0].finding];
}

export function groupedBy<Each>(all: Each[], keyOf: (each: Each) => string) {
  const groups = new Map<string, Each[]>();
  for (const each of all) {
    const key = keyOf(each);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(each);
  }
  return groups;
}

export const evaluationQuery = (id: number) =>
  queryOptions({
    queryKey: ["evaluation", id],
    queryFn: () => data(api.GET("/api/evaluations/{evaluation_id}/", ofEvaluation(id))),
    refetchInterval: ({ state }) => whileRunning([state.data?.job]),
  });

export const queueQuery = (evaluation_id: number, name: QueueName) =>
  queryOptions({
    queryKey: ["queue", evaluation_id, name],
    queryFn: () =>
      data(
        api.GET("/api/evaluations/{evaluation_id}/queue/", {
          params: { path: { evaluation_id }, query: { name } },
        }),
      ),
    staleTime: "static",
  });

export const verdictsQuery = (id: number) =>
  queryOptions({
    queryKey: ["verdicts", id],
    queryFn: () => data(api.GET("/api/evaluations/{evaluation_id}/verdicts/", ofEvaluation(id))),
  });

export const reviewOf = (evaluation: number, queue: QueueName, key?: string) =>
  `/review/${evaluation}?queue=${queue}${key ? `&item=${key}` : ""}`;

export const comparisonOf = (project: number, evaluations: number[]) =>
  `/projects/${project}/models/compare?evaluations=${evaluations.join()}`;

export const SECOND_DETECTION = "second detection";
const REFERENCES: Record<string, string> = {
  nothing: "no mark",
  [SECOND_DETECTION]: "a marked mitosis, found twice",
};

export const referenceOf = ({ reference }: Api["Item"]) => REFERENCES[reference] ?? reference;

export const whatHappened = (item: Api["Item"]) =>
  `${referenceOf(item)}, ${item.call === "nothing" ? "not found" : `called ${item.call}`}`;
