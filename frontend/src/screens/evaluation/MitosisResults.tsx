import { Box, Table } from "@mantine/core";
import type { Api } from "../../api/client";
import { Charts } from "./Charts";
import { Figure, IntervalNote } from "./Figure";
import type { Evaluation } from "./outcomes";

export function MitosisResults({
  evaluation,
  result,
}: {
  evaluation: Evaluation;
  result: Api["MitosisResult"];
}) {
  const { measures, thresholds, complete_mm2 } = result;
  const body = measures.map(({ name, of, figure, undefined_because }, index) => [
    name,
    <Figure key={name} figure={figure} undefinedBecause={undefined_because} />,
    of !== measures[index - 1]?.of && of,
  ]);
  const finding =
    thresholds.mitosis === undefined
      ? ""
      : `In ${complete_mm2.toFixed(2)} mm² of completely labelled tissue. Precision, recall and F1 count detections from a score of ${thresholds.mitosis.toFixed(2)}, matched within 7.5 µm. AP and AR take all, matched as boxes at an IoU of 0.5.`;
  return (
    <Charts
      project={evaluation.project}
      evaluations={[evaluation.id]}
      marks={{ [evaluation.model_name]: thresholds.mitosis ?? 0 }}
    >
      <Box flex={1} miw="min(520px, 100%)">
        <Table aria-label="Figures" verticalSpacing={4} data={{ body }} />
        <IntervalNote cases={result.cases}>{finding}</IntervalNote>
      </Box>
    </Charts>
  );
}
