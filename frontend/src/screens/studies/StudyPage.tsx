import {
  Alert,
  Badge,
  Button,
  Group,
  Menu,
  NativeSelect,
  Paper,
  Progress,
  Stack,
  Table,
  Text,
  Textarea,
  Title,
} from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data, ofStudy } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import { useIdParam } from "../../shell/hooks";
import { Empty, Loaded } from "../../shell/states";
import { count } from "../../shell/words";
import { hasRole, useProject } from "../projects/roles";
import { awaitsRulings, Results } from "./Results";
import { ReadButton, StudyBadge } from "./StudiesPage";
import { StudyEditor, useCandidates } from "./StudyEditor";

const POLL_MS = 3000;
const EXPORTS = {
  "report.html": "Report (HTML)",
  "study.xlsx": "Everything (Excel)",
  "consensus.csv": "Consensus, a row for each item (CSV)",
  "votes.csv": "Every vote (CSV)",
};

interface Props {
  study: Api["StudyDetail"];
  onClose(): void;
}

function Close({ study, onClose }: Props) {
  const [early_reason, setReason] = useState("");
  const waiting = study.readers.filter((reader) => !reader.is_submitted && !reader.is_replaced);
  return (
    <FormDialog
      title={waiting.length ? "Unblind early?" : "Close the study?"}
      submitLabel={waiting.length ? "Close and unblind early" : "Close and unblind"}
      isDangerous={waiting.length > 0}
      submit={() =>
        api.POST("/api/studies/{study_id}/close/", { ...ofStudy(study.id), body: { early_reason } })
      }
      onClose={onClose}
    >
      <Text size="sm">
        Closing shows all votes to the project's members. No vote can be cast or changed afterwards.
      </Text>
      {waiting.length > 0 && (
        <Textarea
          label="Reason"
          description={`Not yet submitted: ${waiting.map(({ name }) => name).join(", ")}. Their votes so far count. The report records this, with your name.`}
          required
          data-autofocus
          onChange={(event) => setReason(event.target.value)}
        />
      )}
    </FormDialog>
  );
}

/** Give a reading to someone new: in a reader's place or, without one, as the adjudicator. */
function Appoint({ study, replaced, onClose }: Props & { replaced: Api["ReaderProgress"] | null }) {
  const others = useCandidates(study.project).filter(
    ({ id }) => !study.readers.some(({ user }) => user === id),
  );
  const [chosen, setChosen] = useState<number | null>(null);
  const user = chosen ?? others[0]?.id ?? 0;
  const submit = () =>
    replaced
      ? api.POST("/api/studies/{study_id}/replace/", {
          ...ofStudy(study.id),
          body: { user, number: replaced.number },
        })
      : api.POST("/api/studies/{study_id}/adjudicate/", { ...ofStudy(study.id), body: { user } });
  return (
    <FormDialog
      title={replaced ? `Replace ${replaced.name}` : "Adjudicate the disagreements"}
      submitLabel={replaced ? "Replace" : "Appoint"}
      isBlocked={!user}
      submit={submit}
      onClose={onClose}
    >
      <Text size="sm">
        {replaced
          ? "The new reader starts from the beginning. The earlier votes are kept and exported, but do not count."
          : "A further expert reads the items without consensus. Their answers fill the unknown levels once they submit. All votes are kept, and agreement does not change."}
      </Text>
      {!replaced && study.readers.some((reader) => reader.is_adjudicator) && (
        <Alert color="orange">
          This replaces the present adjudicator. Their rulings are kept, but no longer count.
        </Alert>
      )}
      {others.length ? (
        <NativeSelect
          label="Who"
          data={others.map(({ id, name }) => ({ value: String(id), label: name }))}
          onChange={(event) => setChosen(Number(event.target.value))}
        />
      ) : (
        <Alert color="orange">
          Every member already has a part in this study. Invite someone under People.
        </Alert>
      )}
    </FormDialog>
  );
}

function Readers({
  study,
  onReplace,
}: {
  study: Api["StudyDetail"];
  onReplace?(reader: Api["ReaderProgress"]): void;
}) {
  const row = (reader: Api["ReaderProgress"]) => (
    <Table.Tr key={reader.number}>
      <Table.Td fw={500}>{reader.name}</Table.Td>
      <Table.Td w="30%">
        <Progress
          value={(100 * reader.answered) / reader.total}
          aria-label={`Progress of ${reader.name}`}
        />
      </Table.Td>
      <Table.Td>
        {reader.answered} of {reader.total}
      </Table.Td>
      <Table.Td>
        <Group gap={4}>
          {reader.user === null && reader.is_submitted && <Badge color="gray">outside rater</Badge>}
          {reader.user !== null && reader.is_submitted && <Badge color="teal">submitted</Badge>}
          {reader.is_adjudicator && <Badge>adjudicator</Badge>}
          {reader.is_replaced && <Badge color="gray">replaced</Badge>}
          {reader.other_role && <Badge color="orange">also {reader.other_role}</Badge>}
        </Group>
      </Table.Td>
      <Table.Td ta="right">
        {onReplace && !reader.is_replaced && (
          <Button size="compact-sm" variant="subtle" onClick={() => onReplace(reader)}>
            Replace
          </Button>
        )}
      </Table.Td>
    </Table.Tr>
  );
  return (
    <Paper withBorder p="md">
      <Title order={3} mb="xs">
        Readers
      </Title>
      <Table>
        <Table.Tbody>{study.readers.map(row)}</Table.Tbody>
      </Table>
    </Paper>
  );
}

function Started({ study }: { study: Api["StudyDetail"] }) {
  const isOwner = hasRole(useProject(), "owner");
  const isOpen = study.state === "open";
  const [dialog, setDialog] = useState<"close" | "adjudicate" | Api["ReaderProgress"] | null>(null);
  const onClose = () => setDialog(null);
  return (
    <Stack>
      <Group gap="xs">
        <Title order={2}>{study.name}</Title>
        <StudyBadge study={study} />
        <Group ml="auto" gap="xs">
          <ReadButton own={study.own} />
          {isOwner && (
            <Button variant="default" onClick={() => setDialog(isOpen ? "close" : "adjudicate")}>
              {isOpen ? "Close the study" : "Adjudicate"}
            </Button>
          )}
          {!isOpen && (
            <Menu position="bottom-end">
              <Menu.Target>
                <Button>Export</Button>
              </Menu.Target>
              <Menu.Dropdown>
                {Object.entries(EXPORTS).map(([file, title]) => (
                  <Menu.Item
                    key={file}
                    component="a"
                    download
                    href={`/api/studies/${study.id}/export/${file}`}
                  >
                    {title}
                  </Menu.Item>
                ))}
              </Menu.Dropdown>
            </Menu>
          )}
        </Group>
      </Group>
      {study.early_reason && (
        <Alert color="orange" title="Unblinded before every reader had submitted">
          {study.early_reason}
        </Alert>
      )}
      {isOpen ? (
        <Text size="sm">
          {count(study.items, "item")}. Until the study closes, everyone sees progress only. Readers
          find it under Studies when they sign in.
        </Text>
      ) : (
        <Results study={study} />
      )}
      <Readers study={study} onReplace={isOpen && isOwner ? setDialog : undefined} />
      {dialog === "close" && <Close study={study} onClose={onClose} />}
      {dialog && dialog !== "close" && (
        <Appoint
          study={study}
          replaced={dialog === "adjudicate" ? null : dialog}
          onClose={onClose}
        />
      )}
    </Stack>
  );
}

export function StudyPage() {
  const id = useIdParam("studyId");
  const isOwner = hasRole(useProject(), "owner");
  const study = useQuery({
    queryKey: ["study", id],
    queryFn: () => data(api.GET("/api/studies/{study_id}/", ofStudy(id))),
    refetchInterval: ({ state }) =>
      state.data && (state.data.state === "open" || awaitsRulings(state.data)) && POLL_MS,
  });
  return (
    <Loaded query={study}>
      {(found) => {
        if (found.state !== "draft") return <Started study={found} />;
        return isOwner ? (
          <StudyEditor draft={found} />
        ) : (
          <Empty title={found.name}>An owner is still setting this study up.</Empty>
        );
      }}
    </Loaded>
  );
}
