import { Text } from "@mantine/core";
import type { Api } from "../../api/client";
import { interval } from "../../shell/words";

interface Props {
  figure: Api["Figure"] | null | undefined;
  undefinedBecause?: string | null;
  isSigned?: boolean;
}

export function Figure({ figure, undefinedBecause, isSigned }: Props) {
  if (!figure) return <Text size="sm">Undefined. {undefinedBecause}</Text>;
  return (
    <>
      <b>
        {isSigned && figure.value >= 0 && "+"}
        {figure.value.toFixed(3)}
      </b>{" "}
      <Text span size="xs" c="dimmed">
        ({interval(figure, 3)})
      </Text>
    </>
  );
}

export function IntervalNote({ cases, children }: { cases: number; children?: string }) {
  return (
    <Text size="xs" c="dimmed" mt="xs">
      {children} 95% intervals from 1,000 bootstrap draws of cases.
      {cases < 10 && " With so few cases, they are unreliable."}
    </Text>
  );
}
