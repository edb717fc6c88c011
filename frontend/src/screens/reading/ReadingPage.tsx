import {
  Alert,
  Badge,
  Button,
  Divider,
  Flex,
  Group,
  Progress,
  Stack,
  Text,
  Textarea,
} from "@mantine/core";
import { useCallbackRef } from "@mantine/hooks";
import { IconColumns2, IconFocus2 } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useParams } from "react-router";
import { type Api, api, data } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import { useSignal } from "../../shell/hooks";
import { IconButton } from "../../shell/IconButton";
import { type Binding, Keys } from "../../shell/Keys";
import { Loaded } from "../../shell/states";
import { TopBar } from "../../shell/TopBar";
import type { SlideView } from "../../viewer/SlideView";
import { useAccount } from "../account/account";
import { Ballots, type QueuedVotes, votesUrl } from "./Ballots";
import { Choices } from "./Choices";
import { Context } from "./Context";
import { Crops } from "./Crops";
import { CropView } from "./CropView";
import { Ending } from "./Ending";
import { useStopwatch } from "./useStopwatch";

/** Nobody judges a figure sooner than this, so an earlier key was meant for the one before. */
const LEAST_LOOK_MS = 250;
const WIDE_SCREEN = 1100;
const CANNOT_TELL = "cannot tell";

type Change = Partial<Api["OwnVote"]>;

interface Props {
  readingId: string;
  sheet: Api["ReadingSheet"];
  queued: QueuedVotes[];
  refetch(): void;
}

function TextDialog(props: {
  title: string;
  label: string;
  initial?: string;
  isRequired?: boolean;
  onText(text: string): void;
  onClose(): void;
}) {
  const [text, setText] = useState(props.initial ?? "");
  return (
    <FormDialog
      title={props.title}
      submitLabel="Save"
      isBlocked={props.isRequired && !text.trim()}
      submit={async () => props.onText(text.trim())}
      onClose={props.onClose}
    >
      <Textarea
        label={props.label}
        autosize
        minRows={2}
        maxLength={5000}
        data-autofocus
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
    </FormDialog>
  );
}

function Reading({ readingId, sheet, queued, refetch }: Props) {
  const { outbox } = useAccount();
  const { total, practice_items, field_microns } = sheet;
  const [ballots] = useState(() => new Ballots(readingId, sheet, outbox, queued));
  const [crops] = useState(() => new Crops(readingId, field_microns ? total : 0));
  const [position, setPosition] = useState(() => ballots.firstOpen());
  const [showsMarker, setShowsMarker] = useState(true);
  const [showsContext, setShowsContext] = useState(
    sheet.starts_with_context && innerWidth > WIDE_SCREEN,
  );
  const [isCommenting, setCommenting] = useState(false);
  const [amendment, setAmendment] = useState<Change | null>(null);
  const [slide, setSlide] = useState<{ position: number; picture: SlideView | Error } | null>(null);
  useSignal(ballots.changed);
  useSignal(outbox.changed);
  const refusals = ballots.refused.length;
  useEffect(() => ballots.follow(sheet), [ballots, sheet, refusals]);
  useEffect(() => {
    if (refusals) refetch();
  }, [refusals, refetch]);
  useSignal(crops.changed);
  useEffect(() => {
    crops.moveTo(position);
    return () => crops.stop();
  }, [crops, position]);

  const isEnd = position >= total;
  const crop = crops.at(position);
  const vote = ballots.at(position);
  const picture = slide?.position === position ? slide.picture : crop;
  const stopwatch = useStopwatch(picture);
  const onPainted = useCallbackRef((outcome: SlideView | Error) => {
    // Once a slide has been seen, a tile that fails later does not make it unseen.
    const isSeen = picture && !(picture instanceof Error);
    if (!isSeen && outcome !== picture) setSlide({ position, picture: outcome });
  });
  const goTo = (wanted: number) => {
    const next = Math.max(0, Math.min(total, wanted));
    if (next !== position) setSlide(null);
    setPosition(next);
  };
  const change = (part: Change) => {
    if (isEnd || !sheet.is_open) return;
    if (sheet.is_submitted) setAmendment(part);
    else ballots.cast(position, part, null);
  };
  const choose = useCallbackRef((answer: string) => {
    const looked = stopwatch.read();
    if (looked < LEAST_LOOK_MS || !sheet.is_open) return;
    if (picture instanceof Error && answer !== CANNOT_TELL) return;
    if (sheet.is_submitted) return answer === vote.answer ? undefined : setAmendment({ answer });
    stopwatch.stop();
    ballots.cast(position, { answer }, Math.round(looked));
    goTo(position + 1);
  });
  const flag = () => change({ is_flagged: !vote.is_flagged });
  const comment = () => setCommenting(!isEnd && sheet.is_open);

  const bindings: Binding[] = [
    ...sheet.choices
      .filter(({ key }) => key)
      .flatMap(({ key, name }) => [
        { key, does: name, run: () => choose(name) },
        // Some keyboards need Shift for their digits.
        { key: `Shift+${key}`, run: () => choose(name) },
      ]),
    { key: "ArrowLeft", does: "Back", run: () => goTo(position - 1) },
    { key: "Backspace", run: () => goTo(position - 1) },
    { key: "ArrowRight", does: "On, without voting", run: () => goTo(position + 1) },
    { key: "m", does: "Hide or show the marker", run: () => setShowsMarker(!showsMarker) },
    { key: "k", does: "Hide or show the context", run: () => setShowsContext(!showsContext) },
    { key: "f", does: "Flag", run: flag },
    { key: "c", does: "Comment", run: comment },
  ];
  const small = {
    size: "compact-sm",
    variant: "default",
    onMouseDown: (event: React.MouseEvent) => event.preventDefault(),
  };
  return (
    <div className="screen">
      <TopBar
        title={sheet.study_name}
        up={{ name: "Studies", to: `/projects/${sheet.project}/studies` }}
        saves
      >
        {field_microns && (
          <IconButton
            title="Marker"
            shortcut="m"
            icon={IconFocus2}
            pressed={showsMarker}
            onClick={() => setShowsMarker(!showsMarker)}
          />
        )}
        {field_microns && (
          <IconButton
            title="Context"
            shortcut="k"
            icon={IconColumns2}
            pressed={showsContext}
            onClick={() => setShowsContext(!showsContext)}
          />
        )}
        <Keys bindings={bindings} />
      </TopBar>
      <section aria-label="Progress">
        <Progress
          value={(100 * ballots.answered) / total}
          radius={0}
          size="sm"
          aria-label="Answered"
        />
      </section>
      {isEnd ? (
        <Ending readingId={readingId} sheet={sheet} ballots={ballots} goTo={goTo} />
      ) : (
        <Flex component="main" flex={1} mih={0} direction={{ base: "column", md: "row" }}>
          <Flex flex={1} mih={0} miw={0}>
            {field_microns && (
              <div className="crop-stage">
                <CropView crop={crop} fieldMicrons={field_microns} showsMarker={showsMarker} />
              </div>
            )}
            {(showsContext || !field_microns) && (
              <Context
                key={position}
                readingId={readingId}
                position={position}
                hasFigure={Boolean(field_microns)}
                showsMarker={showsMarker}
                onPainted={field_microns ? undefined : onPainted}
              />
            )}
          </Flex>
          <Stack className="side" w={{ md: 340 }} h={{ base: "40%", md: "auto" }} p="sm" gap="xs">
            <Group gap="xs">
              <Text fw={650} component="h2">
                Item {position + 1} of {total}
              </Text>
              {position < practice_items && <Badge color="orange">Practice: does not count</Badge>}
              {sheet.is_adjudication && <Badge>Adjudication</Badge>}
            </Group>
            {practice_items > 0 && position === practice_items && (
              <Alert p="xs">The practice is over. From here on, votes count.</Alert>
            )}
            {!sheet.is_open && <Alert p="xs">Votes can no longer change.</Alert>}
            {picture instanceof Error && (
              <Alert p="xs" color="orange">
                Without a picture, no class can be chosen. Go on, and come back to it later.
              </Alert>
            )}
            <Choices choices={sheet.choices} chosen={vote.answer} onChoose={choose} />
            <Divider />
            <Group gap={6}>
              <Button {...small} disabled={!position} onClick={() => goTo(position - 1)}>
                ← Back
              </Button>
              <Button {...small} onClick={() => goTo(position + 1)}>
                On →
              </Button>
              <Button
                {...small}
                variant={vote.is_flagged ? "filled" : "default"}
                aria-pressed={vote.is_flagged}
                onClick={flag}
              >
                {vote.is_flagged ? "Flagged" : "Flag"}
              </Button>
              <Button {...small} onClick={comment}>
                Comment
              </Button>
            </Group>
            {vote.comment && <Text size="sm">Your comment: {vote.comment}</Text>}
            <Text size="sm" c="dimmed" style={{ whiteSpace: "pre-wrap" }}>
              {sheet.instructions}
            </Text>
          </Stack>
        </Flex>
      )}
      {isCommenting && (
        <TextDialog
          title={`Item ${position + 1}`}
          label="Comment"
          initial={vote.comment}
          onText={(text) => change({ comment: text })}
          onClose={() => setCommenting(false)}
        />
      )}
      {amendment && (
        <TextDialog
          title={`Amend item ${position + 1}${amendment.answer ? ` to ${amendment.answer}` : ""}`}
          label="Reason"
          isRequired
          onText={(reason) => ballots.cast(position, amendment, null, reason)}
          onClose={() => setAmendment(null)}
        />
      )}
    </div>
  );
}

export function ReadingPage() {
  const readingId = useParams().readingId!;
  const { outbox } = useAccount();
  const reading = useQuery({
    queryKey: ["reading", readingId],
    async queryFn() {
      await outbox.ready;
      const queued = outbox
        .to<QueuedVotes>(votesUrl(readingId))
        .flatMap((entry) => (entry.refusal ? [] : entry.body));
      const sheet = await data(
        api.GET("/api/readings/{reading_id}/", { params: { path: { reading_id: readingId } } }),
      );
      return { sheet, queued };
    },
    gcTime: 0,
  });
  return (
    <Loaded query={reading} isScreen>
      {(found) => (
        <Reading key={readingId} readingId={readingId} refetch={reading.refetch} {...found} />
      )}
    </Loaded>
  );
}
