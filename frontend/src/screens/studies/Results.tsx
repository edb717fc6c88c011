import {
  Anchor,
  Grid,
  Group,
  NativeSelect,
  Paper,
  ScrollArea,
  SegmentedControl,
  Stack,
  Switch,
  Table,
  Text,
  Title,
} from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { type Api, api, data, ofStudy } from "../../api/client";
import { Matrix } from "../../shell/Matrix";
import { Loaded } from "../../shell/states";
import { count, interval } from "../../shell/words";
import { type Cell, CellGallery } from "./CellGallery";
import { ModelReader } from "./ModelReader";

export const awaitsRulings = ({ readers }: Api["StudyDetail"]) =>
  readers.some((each) => each.is_adjudicator && !each.is_replaced && !each.is_submitted);

type Row = [name: string, estimate: Api["Estimate"], isPercent?: boolean];

function Estimates({ title, rows }: { title: string; rows: Row[] }) {
  return (
    <div>
      <Text size="sm" fw={600}>
        {title}
      </Text>
      <Table verticalSpacing={3} horizontalSpacing={0} layout="fixed">
        <Table.Tbody>
          {rows.map(([name, estimate, isPercent]) => (
            <Table.Tr key={name}>
              <Table.Td w="42%">{name}</Table.Td>
              <Table.Td w={80} fw={600}>
                {estimate.value === null
                  ? "undefined"
                  : isPercent
                    ? `${estimate.value.toFixed(2)}%`
                    : estimate.value.toFixed(4)}
              </Table.Td>
              <Table.Td c="dimmed" fz="xs">
                {estimate.undefined_because ?? interval(estimate, isPercent ? 1 : 3)}
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}

function Counts({ title, counts }: { title: string; counts: Record<string, number> }) {
  return (
    <div>
      <Text size="sm" fw={600}>
        {title}
      </Text>
      <Table verticalSpacing={3} horizontalSpacing={0}>
        <Table.Tbody>
          {Object.entries(counts).map(([name, number]) => (
            <Table.Tr key={name}>
              <Table.Td>{name}</Table.Td>
              <Table.Td ta="right" fw={600}>
                {number.toLocaleString("en")}
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}

const pairRows = (pair: Api["PairAgreement"]): Row[] => [
  ["Agreement", pair.percent_agreement, true],
  ["Cohen's κ", pair.cohen_kappa],
];

function Statistics({
  agreement,
  pair,
  leftOut,
}: {
  leftOut: string[];
  agreement: Api["Agreement"];
  pair: Api["PairAgreement"];
}) {
  const { n, n_complete, pairs } = agreement;
  const overall: Row[] = pairs.length > 1 ? [["Agreement", agreement.percent_agreement, true]] : [];
  return (
    <Stack gap="sm">
      <Estimates
        title={`${pair.raters.join(" and ")}, ${count(pair.n, "item")}`}
        rows={pairRows(pair)}
      />
      <Estimates
        title={`All readers${leftOut.length ? ` but ${leftOut.join(", ")} (level 1 only)` : ""}, ${count(n, "item")}`}
        rows={[
          ...overall,
          [
            n_complete === n ? "Fleiss' κ" : `Fleiss' κ (${n_complete} with all votes)`,
            agreement.fleiss_kappa,
          ],
          ["Krippendorff's α", agreement.krippendorff_alpha],
          ["Gwet's AC1", agreement.gwet_ac1],
        ]}
      />
      <Estimates
        title="Agreement on each class"
        rows={Object.entries(agreement.per_class).map(([name, each]) => [name, each, true])}
      />
      <Text size="xs" c="dimmed">
        95% intervals from 1,000 bootstrap draws of cases.
      </Text>
    </Stack>
  );
}

function Agreement({
  study,
  model,
  scales,
}: {
  study: Api["StudyDetail"];
  model: number | null;
  scales: Api["ScaleAgreement"][];
}) {
  const [params, setParams] = useSearchParams();
  const set = (name: string, value: string) =>
    setParams({ ...Object.fromEntries(params), [name]: value }, { replace: true });
  const [asShares, setAsShares] = useState(false);
  const [isSureOnly, setSureOnly] = useState(false);
  const [cell, setCell] = useState<Cell | null>(null);
  const scale = scales.find(({ id }) => id === params.get("scale")) ?? scales[0]!;
  const agreement = (isSureOnly && scale.without_cannot_tell) || scale.agreement;
  const pairIndex = agreement.pairs[Number(params.get("pair"))] ? Number(params.get("pair")) : 0;
  const pair = agreement.pairs[pairIndex]!;
  const [first_rater = "", second_rater = ""] = pair.raters;
  const figure = (kind: string) => (
    <Anchor
      inherit
      download
      href={`/api/studies/${study.id}/${model ? `models/${model}/` : ""}export/matrix.${kind}?scale=${scale.id}&pair=${pairIndex}&sure_only=${isSureOnly}`}
    >
      {kind.toUpperCase()}
    </Anchor>
  );
  return (
    <Paper withBorder p="md">
      <Group mb="md">
        {scales.length > 1 && (
          <SegmentedControl
            aria-label="Level"
            data={scales.map(({ id, title }) => ({ value: id, label: title }))}
            value={scale.id}
            onChange={(id) => set("scale", id)}
          />
        )}
        {agreement.pairs.length > 1 && (
          <NativeSelect
            aria-label="Pair of readers"
            data={agreement.pairs.map(({ raters }, index) => ({
              value: String(index),
              label: raters.join(" and "),
            }))}
            value={pairIndex}
            onChange={(e) => set("pair", e.target.value)}
          />
        )}
        <Switch
          label="Shares of each row"
          checked={asShares}
          onChange={() => setAsShares(!asShares)}
        />
        {scale.without_cannot_tell && (
          <Switch
            label={`Without “cannot tell” (${count(scale.cannot_tell, "vote")})`}
            checked={isSureOnly}
            onChange={() => setSureOnly(!isSureOnly)}
          />
        )}
      </Group>
      <Grid gap="xl">
        <Grid.Col span={{ base: 12, md: 7.5 }}>
          {pair.n ? (
            <ScrollArea type="auto">
              <Matrix
                classes={agreement.classes}
                counts={pair.matrix}
                rowsAre={second_rater}
                columnsAre={first_rater}
                asShares={asShares}
                onCell={(second_said, first_said) =>
                  setCell({ scale: scale.id, first_rater, first_said, second_rater, second_said })
                }
              />
              <Text size="xs" c="dimmed" mt="xs">
                Click a cell to see its crops. Save the figure as {figure("svg")} or {figure("png")}
                .
              </Text>
            </ScrollArea>
          ) : (
            <Text c="dimmed">These two readers have no item in common at this level.</Text>
          )}
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 4.5 }}>
          <Statistics agreement={agreement} pair={pair} leftOut={scale.left_out} />
        </Grid.Col>
      </Grid>
      {cell && (
        <CellGallery study={study} model={model} cell={cell} onClose={() => setCell(null)} />
      )}
    </Paper>
  );
}

export function Results({ study }: { study: Api["StudyDetail"] }) {
  const [model, setModel] = useState<number | null>(null);
  const params = { path: { study_id: study.id, model_id: model ?? 0 } };
  const results = useQuery({
    queryKey: ["results", study.id, model, awaitsRulings(study)],
    queryFn: () =>
      model
        ? data(api.GET("/api/studies/{study_id}/models/{model_id}/results/", { params }))
        : data(api.GET("/api/studies/{study_id}/results/", ofStudy(study.id))),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={results}>
      {({ items, cases, missing_votes, scales, adjudicated, self_agreement, ...found }) => {
        const missing = Object.entries(missing_votes).filter(([, number]) => number > 0);
        return (
          <>
            <Text size="sm">
              {count(items, "item")} from {count(cases, "case")}.{" "}
              {missing.length
                ? `Missing votes: ${missing.map(([name, number]) => `${number} from ${name}`).join(", ")}.`
                : "No vote is missing."}
              {found.has_few_cases && " With so few cases, intervals are unreliable."}
            </Text>
            <ModelReader study={study} onReady={setModel} />
            <Agreement study={study} model={model} scales={scales} />
            <Group align="stretch" grow>
              <Paper withBorder p="md" maw={{ md: 620 }}>
                <Title order={3} mb="xs">
                  Consensus ({study.design.consensus_rule})
                </Title>
                <Group align="flex-start" gap="xl" grow>
                  <Counts title="Level 1" counts={found.consensus_level_1} />
                  {study.design.classes?.some(({ parent }) => parent) && (
                    <Counts title="All classes" counts={found.consensus} />
                  )}
                </Group>
                {adjudicated > 0 && (
                  <Text size="sm" mt="xs">
                    The adjudicator decided {count(adjudicated, "item")}.
                  </Text>
                )}
              </Paper>
              {self_agreement.length > 0 && (
                <Paper withBorder p="md">
                  <Title order={3} mb="xs">
                    Each reader with themselves
                  </Title>
                  <Stack gap="xs">
                    {self_agreement.map((pair) => (
                      <Estimates
                        key={pair.raters[0]}
                        title={`${pair.raters[0]}, ${count(pair.n, "hidden repeat")}`}
                        rows={pairRows(pair)}
                      />
                    ))}
                  </Stack>
                </Paper>
              )}
            </Group>
          </>
        );
      }}
    </Loaded>
  );
}
