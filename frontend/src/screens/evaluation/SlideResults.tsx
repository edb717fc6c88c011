import { Anchor, Grid, Paper, Stack, Table, Text } from "@mantine/core";
import { useState } from "react";
import type { Api } from "../../api/client";
import { Matrix } from "../../shell/Matrix";
import { count } from "../../shell/words";
import { LabelledSlider } from "../viewer/Display";
import { Charts } from "./Charts";
import { Figure, IntervalNote } from "./Figure";
import type { Evaluation } from "./outcomes";

interface Props {
  evaluation: Evaluation;
  result: Api["EvaluationResult"];
}

const areaOf = (contrast: Api["Contrast"]) => (
  <Figure figure={contrast.auc} undefinedBecause={contrast.undefined_because} />
);

function Figures({ result }: Props) {
  const body = result.contrasts.map((each) => [
    each.name,
    `${each.positives} of ${each.positives + each.negatives}`,
    areaOf(each),
    each.log_loss && <Figure figure={each.log_loss} />,
  ]);
  return (
    <>
      <Table data={{ head: ["Class", "Slides", "AUC", "Log loss"], body }} />
      <IntervalNote cases={result.cases}>Each class against all other slides.</IntervalNote>
      {result.overlaps?.map(({ lesion, slides, dice, covered }) => (
        <Text key={lesion} size="sm" mt={4}>
          On {count(slides, "slide")} with {lesion} outlines, the hot regions cover{" "}
          {(100 * covered).toFixed(0)}% of the outlined area; mean Dice {dice.toFixed(2)}.
        </Text>
      ))}
    </>
  );
}

function Groups({ evaluation, result }: Props) {
  if (!result.groups?.length) return null;
  const lesions = evaluation.classes.slice(0, -1);
  const body = result.groups.map(({ by, name, n, contrasts }) => [
    `${by === "site" ? "Site" : "Specimen"}: ${name}`,
    n,
    ...contrasts.filter((each) => lesions.includes(each.name)).map(areaOf),
  ]);
  return (
    <Paper withBorder p="sm">
      <Table
        aria-label="By site and specimen"
        data={{ head: ["Group", "Slides", ...lesions.map((name) => `${name} AUC`)], body }}
      />
    </Paper>
  );
}

const share = (part: unknown[], whole: unknown[]) =>
  whole.length
    ? `${((100 * part.length) / whole.length).toFixed(1)}% (${part.length} of ${whole.length})`
    : "undefined: no such slide";

function Thresholds({ evaluation, result }: Props) {
  const [moved, setMoved] = useState<Record<string, number> | null>(null);
  const thresholds = moved ?? result.thresholds;
  return (
    <Charts project={evaluation.project} evaluations={[evaluation.id]} marks={thresholds}>
      <Stack flex={1} miw={260} gap="md">
        {evaluation.classes.slice(0, -1).map((lesion) => {
          const isCalled = (slide: Api["SlideOutcome"]) =>
            slide.scores[lesion]! >= thresholds[lesion]!;
          const own = result.slides.filter(({ diagnosis }) => diagnosis === lesion);
          const others = result.slides.filter(({ diagnosis }) => diagnosis !== lesion);
          return (
            <div key={lesion} role="group" aria-label={`${lesion} threshold`}>
              <LabelledSlider
                title={`${lesion} from ${thresholds[lesion]!.toFixed(3)}`}
                value={thresholds[lesion]!}
                range={[0, 1, 0.005]}
                onChange={(value) => setMoved({ ...thresholds, [lesion]: value })}
              />
              <Text size="sm" mt={4}>
                Sensitivity {share(own.filter(isCalled), own)}
                <br />
                Specificity{" "}
                {share(
                  others.filter((slide) => !isCalled(slide)),
                  others,
                )}
              </Text>
            </div>
          );
        })}
        <Text size="xs" c="dimmed">
          Each lesion's own score, against all other slides. The sliders change neither the model
          nor the queues.{" "}
          {moved && (
            <Anchor component="button" inherit onClick={() => setMoved(null)}>
              Back to the model's thresholds
            </Anchor>
          )}
        </Text>
      </Stack>
    </Charts>
  );
}

export function SlideResults(props: Props) {
  const { confusion, thresholds } = props.result;
  const lesions = props.evaluation.classes.slice(0, -1);
  const classes = [props.evaluation.classes.at(-1)!, ...lesions];
  const rule = lesions.toReversed().map((name) => `${name} from ${thresholds[name]!.toFixed(3)}`);
  return (
    <>
      <Grid align="stretch">
        <Grid.Col span={{ base: 12, md: 7 }}>
          <Paper withBorder p="sm" h="100%">
            <Figures {...props} />
          </Paper>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 5 }}>
          <Paper withBorder p="sm" h="100%" style={{ overflowX: "auto" }}>
            <Matrix
              classes={classes}
              rowsAre="Diagnosis"
              columnsAre="Model's call"
              counts={classes.map((row) => classes.map((call) => confusion[row]![call]!))}
            />
            <Text size="xs" c="dimmed" mt={4}>
              The call is {rule.join(", else ")}.
            </Text>
          </Paper>
        </Grid.Col>
      </Grid>
      <Thresholds {...props} />
      <Groups {...props} />
    </>
  );
}
