import { Code, Modal, Stack, Table, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { type Api, api, data } from "../../api/client";
import { whileRunning } from "../../api/queries";
import { problemsOf } from "../../shell/JobProgress";
import { Loaded, Problem } from "../../shell/states";

const PROBLEMS_SHOWN = 200;
const clock = (moment: string) =>
  new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function JobLog({ job, onClose }: { job: Api["ListedJob"]; onClose(): void }) {
  const log = useQuery({
    queryKey: ["job-log", job.id, job.state],
    queryFn: () =>
      data(api.GET("/api/jobs/{job_id}/log/", { params: { path: { job_id: job.id } } })),
    refetchInterval: whileRunning([job]),
    placeholderData: (earlier) => earlier,
  });
  const problems = problemsOf(job);
  return (
    <Modal opened onClose={onClose} title={job.title} size="xl">
      <Loaded query={log}>
        {(lines) => (
          <Table aria-label="Log" verticalSpacing={4} mb="sm" layout="fixed">
            <Table.Tbody>
              {[
                { at: job.created_at, text: `Asked for by ${job.user_name}.`, details: "" },
                ...lines,
              ].map((line, number) => (
                <Table.Tr key={number}>
                  <Table.Td w={180} c="dimmed" valign="top">
                    {clock(line.at)}
                  </Table.Td>
                  <Table.Td style={{ overflowWrap: "anywhere" }}>
                    {line.text}
                    {line.details && (
                      <Code block mt={4} style={{ whiteSpace: "pre-wrap" }}>
                        {line.details}
                      </Code>
                    )}
                  </Table.Td>
                </Table.Tr>
              ))}
            </Table.Tbody>
          </Table>
        )}
      </Loaded>
      <Stack gap={4}>
        {problems.slice(0, PROBLEMS_SHOWN).map((problem, number) => (
          <Problem key={number} error={problem} />
        ))}
        {problems.length > PROBLEMS_SHOWN && (
          <Text size="sm">… and {problems.length - PROBLEMS_SHOWN} more.</Text>
        )}
      </Stack>
    </Modal>
  );
}
