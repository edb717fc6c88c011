import {
  Anchor,
  Box,
  Button,
  Flex,
  NativeSelect,
  Progress,
  SimpleGrid,
  Stack,
  Text,
  UnstyledButton,
} from "@mantine/core";
import { IconChevronLeft, IconChevronRight } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { Link, useSearchParams } from "react-router";
import type { Api } from "../../api/client";
import { projectQuery } from "../../api/queries";
import { useIdParam } from "../../shell/hooks";
import { IconButton } from "../../shell/IconButton";
import { type Binding, Keys } from "../../shell/Keys";
import { Empty, Loaded } from "../../shell/states";
import { SyntheticBadge } from "../../shell/SyntheticBadge";
import { TopBar } from "../../shell/TopBar";
import type { Box as Area } from "../../viewer/SlideView";
import {
  type Evaluation,
  FINDINGS,
  QUEUES,
  type QueueName,
  SECOND_DETECTION,
  evaluationQuery,
  opinionOf,
  queueQuery,
  queuesOf,
} from "../evaluation/outcomes";
import { hasRole } from "../projects/roles";
import { tileParam } from "../viewer/address";
import { say } from "../viewer/useEditor";
import { causesQuery } from "./CausesDialog";
import { GivenVerdicts, ItemFacts } from "./ItemFacts";
import { detailUrls, useReadyPictures } from "./pictures";
import { Stage } from "./Stage";
import { type Draft, type Said, useDrafts, useVerdicts } from "./useVerdicts";
import { FINDING_KEYS, VerdictForm } from "./VerdictForm";

const READY_AHEAD = 4;
const IS_VERIFIED = "Your correction is verified, so only its cause and comment can change.";
/** Reviewers who take different parts never meet the same item. */
const SHARES = [
  { value: "1/1", label: "All items" },
  ...[2, 3, 4].flatMap((parts) =>
    Array.from({ length: parts }, (_, part) => ({
      value: `${part + 1}/${parts}`,
      label: `Part ${part + 1} of ${parts}`,
    })),
  ),
];

interface Props {
  evaluation: Evaluation;
  name: QueueName;
  queue: Api["Queue"];
  share: string;
  judged: ReturnType<typeof useVerdicts>;
}

function Review({ evaluation, name, queue, share, judged: { verdicts, own, give } }: Props) {
  const [params, setParams] = useSearchParams();
  const project = useQuery(projectQuery(evaluation.project)).data;
  const causes = useQuery(causesQuery(evaluation)).data ?? [];
  const canJudge = hasRole(project, "reviewer");
  const [part, parts] = share.split("/").map(Number) as [number, number];
  const items = queue.items.filter((_, index) => index % parts === part - 1);
  const isOpen = ({ key }: Api["Item"]) => !verdicts.has(key);

  // Past the last item is the end.
  const [position, setPosition] = useState(() => {
    const asked = items.findIndex(({ key }) => key === params.get("item"));
    return asked >= 0 ? asked : items.some(isOpen) ? items.findIndex(isOpen) : items.length;
  });
  const item = items[position];
  const [drafts, setDraft] = useDrafts(evaluation.id);
  const [isPlain, setPlain] = useState(false);
  const [exploring, setExploring] = useState<Area | null>(null);
  const comment = useRef<HTMLTextAreaElement>(null);
  const waiting = [...items.slice(position + 1), ...items.slice(0, position)].filter(isOpen);
  useReadyPictures(evaluation.id, [
    ...waiting.slice(0, READY_AHEAD),
    ...items.slice(Math.max(0, position - 1), position + 3),
  ]);
  useEffect(() => {
    const url = new URL(location.href);
    url.searchParams.set("item", item?.key ?? "");
    history.replaceState(history.state, "", url);
  }, [item]);

  const goTo = (wanted: number) => {
    setPosition(Math.max(0, Math.min(wanted, items.length)));
    setExploring(null);
  };
  const given = item && own.get(item.key);
  const labels = queue.labels.filter((label) => label !== item?.reference);
  const likeliest =
    item?.call === "nothing" || item?.outcome === "true-positive" ? "look-alike" : item?.call;
  const draft: Draft = {
    cause: given?.cause ?? "",
    comment: given?.comment ?? "",
    label: given?.label || (labels.find((label) => label === likeliest) ?? ""),
    ...drafts[item?.key ?? ""],
  };
  /** Whether it was sent. */
  const send = (finding: Said["finding"], changed?: Partial<Draft>) => {
    const said = { ...draft, ...changed, finding };
    let refusal;
    if (given?.correction === "verified" && opinionOf(given) !== opinionOf(said))
      refusal = IS_VERIFIED;
    else if (finding === "reference-wrong" && item!.reference === SECOND_DETECTION)
      refusal = "This mitosis is marked already. If it is two, mark the other in the slide.";
    else if (finding === "reference-wrong" && !said.label)
      refusal = "Choose what the reference should be first.";
    if (refusal) say(refusal);
    else {
      give(item!, said);
      setDraft(item!.key);
    }
    return !refusal;
  };
  const change = (changed: Partial<Draft>) => {
    const isSaid = "cause" in changed || ("label" in changed && given?.correction);
    if (given && isSaid) send(given.finding, changed);
    else setDraft(item!.key, { ...drafts[item!.key], ...changed });
  };
  const decide = (finding: Said["finding"]) => {
    if (send(finding)) goTo(waiting[0] ? items.indexOf(waiting[0]) : items.length);
  };
  /** The verdict on this item, or else the last one given. Its words become a draft again. */
  const takeBack = () => {
    const places = new Map(items.map(({ key }, index) => [key, index]));
    const last = given ?? [...own.values()].findLast(({ key }) => places.has(key));
    if (!last) return;
    const place = places.get(last.key)!;
    goTo(place);
    if (last.correction === "verified") return say(IS_VERIFIED);
    give(items[place]!, { ...last, finding: "withdrawn" });
    const label = last.correction ? { label: last.label } : {};
    setDraft(last.key, { cause: last.cause, comment: last.comment, ...label, ...drafts[last.key] });
  };

  const judging: Binding[] = [
    ...Object.entries(FINDING_KEYS).map(([finding, key]) => ({
      key,
      does: FINDINGS[finding],
      run: () => decide(finding as Said["finding"]),
    })),
    ...causes.slice(0, 9).map((cause, index) => ({
      key: String(index + 1),
      does: `Cause: ${cause}`,
      run: () => change({ cause: cause === draft.cause ? "" : cause }),
    })),
    { key: "c", does: "Comment", run: () => comment.current?.focus() },
  ];
  const bindings: Binding[] = [
    ...(item && canJudge ? judging : []),
    ...(canJudge ? [{ key: "Backspace", does: "Take your last verdict back", run: takeBack }] : []),
    { key: "ArrowRight", does: "Next", repeats: true, run: () => goTo(position + 1) },
    { key: "ArrowLeft", does: "Previous", repeats: true, run: () => goTo(position - 1) },
    { key: "h", does: "Hide or show what is drawn", run: () => setPlain(!isPlain) },
    {
      key: "o",
      does: "Explore the slide, or go back",
      run: () => setExploring(exploring ? null : (item?.boxes[0] as Area)),
    },
  ];
  const results = `/projects/${evaluation.project}/models/evaluations/${evaluation.id}?show=${name}`;
  const reviewed = items.filter((each) => !isOpen(each)).length;
  const beside = (
    <>
      <IconButton
        title="Previous"
        shortcut="ArrowLeft"
        icon={IconChevronLeft}
        disabled={!position}
        onClick={() => goTo(position - 1)}
      />
      <Text size="sm" flex="none" role="status" aria-label="Place in the queue">
        {item ? `${position + 1} of ${items.length}` : "The end"}
      </Text>
      <IconButton
        title="Next"
        shortcut="ArrowRight"
        icon={IconChevronRight}
        disabled={!item}
        onClick={() => goTo(position + 1)}
      />
      <NativeSelect
        size="xs"
        flex="none"
        aria-label="Your share of the queue"
        data={SHARES}
        value={share}
        onChange={(event) =>
          setParams({ queue: name, share: event.target.value }, { replace: true })
        }
      />
      <SyntheticBadge project={project} />
    </>
  );
  return (
    <div className="screen">
      <TopBar
        title={QUEUES[name].title}
        up={{ name: evaluation.model_name, to: results }}
        beside={beside}
        saves={canJudge}
      >
        <Keys bindings={bindings} />
      </TopBar>
      <section aria-label="Progress">
        <Progress
          size="xs"
          radius={0}
          aria-label="Reviewed"
          value={(100 * reviewed) / Math.max(1, items.length)}
        />
      </section>
      {item ? (
        <Flex component="main" flex={1} mih={0}>
          <Stage
            evaluation={evaluation}
            item={item}
            isPlain={isPlain}
            exploring={exploring}
            onExplore={() => setExploring(item.boxes[0] as Area)}
          />
          <Stack className="side" w={340} p="sm" gap="xs">
            <Anchor
              href={`/slides/${item.slide}?tile=${tileParam(item.boxes[0]!)}${item.is_figure ? "" : `&layer=${evaluation.model}-${encodeURIComponent(item.lesion)}`}`}
              target="_blank"
              fw={600}
              size="sm"
              truncate
              flex="none"
            >
              {item.name}
            </Anchor>
            <ItemFacts {...{ evaluation, item }} isControversial={name === "controversial"} />
            <SimpleGrid
              cols={item.is_figure ? 1 : 4}
              spacing={4}
              w={item.is_figure ? 200 : undefined}
              mx={item.is_figure ? "auto" : 0}
            >
              {detailUrls(item).map((url, index) => (
                <UnstyledButton
                  key={url}
                  aria-label={`Look at place ${index + 1}`}
                  onClick={() => setExploring(item.boxes[index] as Area)}
                >
                  <img
                    className="thumbnail"
                    style={{ width: "100%", aspectRatio: 1 }}
                    alt=""
                    decoding="sync"
                    src={url}
                  />
                </UnstyledButton>
              ))}
            </SimpleGrid>
            {canJudge ? (
              <VerdictForm
                {...{ evaluation, causes, labels, draft, given, comment }}
                onChange={change}
                onCommentDone={() =>
                  given && draft.comment !== given.comment && send(given.finding)
                }
                onVerdict={decide}
              />
            ) : (
              <Text size="sm" c="dimmed">
                Verdicts are for the project's reviewers.
              </Text>
            )}
            <GivenVerdicts verdicts={verdicts.get(item.key) ?? []} />
          </Stack>
        </Flex>
      ) : (
        <Box component="main" p="xl">
          <Empty
            title={items.length ? `${reviewed} of ${items.length} reviewed` : "This queue is empty"}
            action={
              <Button component={Link} to={results}>
                Back to the results
              </Button>
            }
          >
            The results count the errors by cause, and list the corrections that wait for
            verification.
            {queue.total > queue.items.length &&
              ` This queue lists only the first ${queue.items.length.toLocaleString("en")} of ${queue.total.toLocaleString("en")}.`}
          </Empty>
        </Box>
      )}
    </div>
  );
}

function OfEvaluation({ evaluation }: { evaluation: Evaluation }) {
  const [params] = useSearchParams();
  const name =
    queuesOf(evaluation).find((each) => each === params.get("queue")) ?? "false-positive";
  const share = SHARES.find(({ value }) => value === params.get("share"))?.value ?? "1/1";
  const judged = useVerdicts(evaluation.id);
  const queue = useQuery(queueQuery(evaluation.id, name));
  return (
    <Loaded query={judged.query} isScreen>
      {() => (
        <Loaded query={queue} isScreen>
          {(found) => (
            <Review key={name + share} queue={found} {...{ evaluation, name, share, judged }} />
          )}
        </Loaded>
      )}
    </Loaded>
  );
}

export function ReviewPage() {
  return (
    <Loaded query={useQuery(evaluationQuery(useIdParam("evaluationId")))} isScreen>
      {(found) => <OfEvaluation key={found.id} evaluation={found} />}
    </Loaded>
  );
}
