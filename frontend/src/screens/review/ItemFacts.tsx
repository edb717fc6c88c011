import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Api } from "../../api/client";
import { Facts } from "../../shell/Facts";
import { type Evaluation, FINDINGS, isDisputed, referenceOf } from "../evaluation/outcomes";

type Row = [string, ReactNode];

interface Props {
  evaluation: Evaluation;
  item: Api["Item"];
}

function scoreRows({ evaluation: { result, classes }, item }: Props): Row[] {
  const scores = result?.slides.find(({ slide }) => slide === item.slide)?.scores;
  if (!scores) return [];
  return classes.slice(0, -1).map((lesion) => {
    const [score, least] = [scores[lesion]!, result.thresholds[lesion]!];
    return [
      `${lesion} score`,
      <span key={lesion}>
        <Text span inherit fw={score >= least ? 700 : 400}>
          {score.toFixed(3)}
        </Text>{" "}
        <Text span size="xs" c="dimmed">
          called from {least.toFixed(3)}
        </Text>
      </span>,
    ];
  });
}

export function ItemFacts({
  evaluation,
  item,
  isControversial,
}: Props & { isControversial: boolean }) {
  const rows: Row[] = [
    ["Reference", <b key="reference">{referenceOf(item)}</b>],
    [
      "Model",
      <span key="call">
        <b>{item.call === "nothing" ? "not found" : item.call}</b>
        {item.score !== null &&
          !isControversial &&
          ` · ${item.is_figure ? "score" : item.lesion} ${item.score.toFixed(3)}`}
      </span>,
    ],
  ];
  return <Facts rows={isControversial ? [...rows, ...scoreRows({ evaluation, item })] : rows} />;
}

/** Below the form, so that a colleague's verdict moves no button as it arrives. */
export function GivenVerdicts({ verdicts }: { verdicts: Api["GivenVerdict"][] }) {
  const rows = verdicts.map(({ user, is_own, finding, label, correction, cause, comment }): Row => [
    is_own ? "You" : user,
    [FINDINGS[finding], correction && `${label}, ${correction}`, cause, !is_own && comment]
      .filter(Boolean)
      .join(" · "),
  ]);
  return (
    <section aria-label="Verdicts">
      {isDisputed(verdicts) && (
        <Text size="sm" fw={600}>
          {FINDINGS["reviewers-disagree"]}
        </Text>
      )}
      <Facts rows={rows} />
    </section>
  );
}
