import { Anchor, Button, Group, Popover, Stack, Text } from "@mantine/core";
import { IconAlertTriangle, IconCheck, IconCloudOff, IconCloudUpload } from "@tabler/icons-react";
import { Link } from "react-router";
import { useAccount } from "../screens/account/account";
import { useSignal } from "../shell/hooks";
import { saveFile } from "../shell/saveFile";
import { count } from "../shell/words";
import type { Outbox } from "./outbox";

function status(outbox: Outbox) {
  const [waiting, refused] = [outbox.waiting.length, outbox.refused.length];
  if (refused) return { Icon: IconAlertTriangle, colour: "red.9", text: `${refused} not saved` };
  if (!waiting) return { Icon: IconCheck, colour: "teal.9", text: "Saved" };
  if (outbox.delivery === "sending")
    return { Icon: IconCloudUpload, colour: "gray.7", text: "Saving…" };
  const why = outbox.delivery === "signed-out" ? "Signed out" : "Offline";
  const where = outbox.isDurable ? "kept in this browser" : "waiting; keep this tab open";
  return {
    Icon: IconCloudOff,
    colour: "orange.9",
    text: `${why}: ${count(waiting, "change")} ${where}`,
  };
}

function Refusals({ outbox }: { outbox: Outbox }) {
  const { refused } = outbox;
  const download = () => saveFile(new Blob([JSON.stringify(refused)]), "unsaved-work.json");
  const discard = () => confirm("Discard this work for good?") && outbox.discard(refused);
  return (
    <Stack gap="xs">
      <Text size="sm">
        The server turned these down. They stay in this browser until you decide.
      </Text>
      {refused.slice(0, 8).map((entry) => (
        <Text key={entry.id} size="sm">
          <Anchor component={Link} to={entry.page} inherit>
            {entry.title}
          </Anchor>
          : {entry.refusal?.message}
        </Text>
      ))}
      <Group gap="xs">
        <Button size="xs" onClick={() => outbox.retry(refused)}>
          Try again
        </Button>
        <Button size="xs" variant="default" onClick={download}>
          Download
        </Button>
        <Button size="xs" variant="subtle" color="red.9" onClick={discard}>
          Discard
        </Button>
      </Group>
    </Stack>
  );
}

export function SaveStatus({ isAlwaysShown }: { isAlwaysShown?: boolean }) {
  const { outbox, isRestored } = useAccount();
  useSignal(outbox.changed);
  if (!isRestored || (!isAlwaysShown && !outbox.entries.length)) return null;
  const { Icon, colour, text } = status(outbox);
  const line = (
    <Group gap={4} c={colour} px={6} wrap="nowrap" role="status" aria-label="Saving" miw={84}>
      <Icon size={16} />
      <Text size="sm">{text}</Text>
    </Group>
  );
  if (!outbox.refused.length) return line;
  return (
    <Popover width={400} shadow="md" trapFocus returnFocus>
      <Popover.Target>
        <Button variant="light" color="red" size="compact-md" px={0}>
          {line}
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Refusals outbox={outbox} />
      </Popover.Dropdown>
    </Popover>
  );
}
