import { Anchor, ColorSwatch, Group, Paper, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type Api, api, data } from "../../api/client";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const SIDE = 230;

/** The point of a curve at which a threshold puts the model. */
type Marks = Record<string, number>;

function Chart({ chart, marks }: { chart: Api["Chart"]; marks?: Marks }) {
  const at = (x: number, y: number) => ({ cx: SIDE * x, cy: SIDE * (1 - y) });
  const colour = (index: number) => COLOURS[index % COLOURS.length]!;
  return (
    <div>
      <Text size="sm" fw={600}>
        {chart.title}{" "}
        <Text span size="xs" c="dimmed">
          {chart.counted}
        </Text>
      </Text>
      <svg role="img" aria-label={chart.title} width={SIDE + 62} height={SIDE + 50} fontSize={11}>
        <g transform="translate(50 8)">
          {TICKS.map((tick) => (
            <g key={tick} fill="#495057">
              <path d={`M${SIDE * tick} 0V${SIDE}M0 ${SIDE * tick}H${SIDE}`} stroke="#e9ecef" />
              <text x={SIDE * tick} y={SIDE + 15} textAnchor="middle">
                {tick}
              </text>
              <text x={-6} y={SIDE * (1 - tick) + 4} textAnchor="end">
                {tick}
              </text>
            </g>
          ))}
          <text x={SIDE / 2} y={SIDE + 33} textAnchor="middle">
            {chart.across}
          </text>
          <text transform={`translate(-38 ${SIDE / 2}) rotate(-90)`} textAnchor="middle">
            {chart.up}
          </text>
          {chart.has_diagonal && (
            <path d={`M0 ${SIDE}L${SIDE} 0`} stroke="#adb5bd" strokeDasharray="2 3" />
          )}
          {chart.lines.map(({ name, x, y, thresholds }, index) => {
            const points = x.map((across, n) => at(across, y[n]!));
            const marked =
              points[thresholds.findLastIndex((least) => least >= (marks?.[name] ?? Infinity))];
            return (
              <g key={index} stroke={colour(index)} fill={colour(index)}>
                <polyline
                  points={points.map(({ cx, cy }) => `${cx},${cy}`).join(" ")}
                  fill="none"
                  strokeWidth={2}
                />
                {!thresholds.length &&
                  points.map((point, n) => <circle key={n} {...point} r={2.5} />)}
                {marked && <circle {...marked} r={5} stroke="white" />}
              </g>
            );
          })}
        </g>
      </svg>
      <Group gap="xs" maw={SIDE + 62} fz="xs" justify="center">
        {chart.lines.map(({ name }, index) => (
          <Group key={index} gap={4}>
            <ColorSwatch color={colour(index)} size={10} /> {name}
          </Group>
        ))}
      </Group>
    </div>
  );
}

interface Props {
  project: number;
  evaluations: number[];
  marks?: Marks;
  children?: React.ReactNode;
}

export function Charts({ project, evaluations, marks, children }: Props) {
  const params = { path: { project_id: project }, query: { evaluations: evaluations.join() } };
  const charts = useQuery({
    queryKey: ["charts", params],
    queryFn: () => data(api.GET("/api/projects/{project_id}/charts/", { params })),
    staleTime: "static",
  }).data;
  const file = (name: string, text: string) => (
    <Anchor
      inherit
      download
      href={`/api/projects/${project}/figures/${name}?evaluations=${evaluations.join()}`}
    >
      {text}
    </Anchor>
  );
  return (
    <Paper withBorder p="md">
      <Group align="flex-start" gap="xl">
        {charts?.map((chart) => (
          <Chart key={chart.title} chart={chart} marks={marks} />
        ))}
        {children}
      </Group>
      <Text size="xs" c="dimmed" mt="xs">
        Save the {file("table.csv", "table, laid out as the paper's")}
        {Boolean(charts?.length) && (
          <>
            , or the curves as {file("curves.svg", "SVG")} or {file("curves.png", "PNG")}
          </>
        )}
        .
      </Text>
    </Paper>
  );
}
