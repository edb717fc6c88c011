import { Box, Button, Group, Stack, Text } from "@mantine/core";
import { Link } from "react-router";
import { type Api, api } from "../../api/client";
import { useAction } from "../../api/queries";
import { useSignal } from "../../shell/hooks";
import { Empty } from "../../shell/states";
import { count } from "../../shell/words";
import { useAccount } from "../account/account";
import type { Ballots } from "./Ballots";

interface Props {
  readingId: string;
  sheet: Api["ReadingSheet"];
  ballots: Ballots;
  goTo(position: number): void;
}

/** After the last item: what is still open, what was flagged, and submitting. */
export function Ending({ readingId, sheet, ballots, goTo }: Props) {
  useSignal(useAccount().outbox.changed);
  const submit = useAction(() =>
    api.POST("/api/readings/{reading_id}/submit/", { params: { path: { reading_id: readingId } } }),
  );
  const open = sheet.total - ballots.answered;
  const flagged = ballots.positions((vote) => vote.is_flagged);
  const isDone = sheet.is_submitted || !sheet.is_open;
  const actions = (
    <Stack align="center">
      {flagged.length > 0 && (
        <Group gap={6} justify="center">
          <Text size="sm">You flagged:</Text>
          {flagged.map((position) => (
            <Button
              key={position}
              size="compact-sm"
              variant="default"
              onClick={() => goTo(position)}
            >
              Item {position + 1}
            </Button>
          ))}
        </Group>
      )}
      <Group gap="xs">
        <Button variant="default" onClick={() => goTo(0)}>
          Look through your votes
        </Button>
        {isDone && (
          <Button component={Link} to={`/projects/${sheet.project}/studies`}>
            Back to the studies
          </Button>
        )}
        {!isDone && open > 0 && (
          <Button onClick={() => goTo(ballots.firstOpen())}>Go to the first open item</Button>
        )}
        {!isDone && !open && (
          <Button
            disabled={!ballots.isSettled}
            loading={submit.isPending}
            onClick={() => submit.mutate()}
          >
            Submit my votes
          </Button>
        )}
      </Group>
      {!isDone && ballots.refused.length > 0 && (
        <Text size="sm" c="red.9">
          Some votes were not saved. Settle them under “not saved”, at the top, before you submit.
        </Text>
      )}
    </Stack>
  );
  const [title, text] = sheet.is_submitted
    ? [
        "Your votes are submitted",
        sheet.is_open
          ? "Thank you. Until the study closes you can still amend a vote, with a reason."
          : "Thank you.",
      ]
    : !sheet.is_open
      ? ["The study is closed", "Votes can no longer be cast or changed."]
      : open
        ? [`${count(open, "item")} without an answer`, "Answer every item before you submit."]
        : [
            "You have answered every item",
            sheet.is_adjudication
              ? "Submitting makes your rulings final."
              : "Submitting locks your votes. A later change needs a reason, and the original is kept.",
          ];
  return (
    <Box component="main" flex={1} p="xl" style={{ overflowY: "auto" }}>
      <Empty title={title} action={actions}>
        {text}
      </Empty>
    </Box>
  );
}
