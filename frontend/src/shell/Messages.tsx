import { Alert, List, ScrollArea } from "@mantine/core";

const SHOWN = 500;

interface Props {
  title?: string;
  lines: string[];
  color: string;
  onClose?(): void;
}

export function Messages({ lines, onClose, ...alert }: Props) {
  if (!lines.length) return null;
  return (
    <Alert
      {...alert}
      py="xs"
      withCloseButton={Boolean(onClose)}
      closeButtonLabel="Dismiss"
      onClose={onClose}
    >
      <ScrollArea.Autosize mah={160} type="auto" viewportProps={{ tabIndex: 0 }}>
        <List size="sm" listStyleType="none" pl={0}>
          {lines.slice(0, SHOWN).map((line, index) => (
            <List.Item key={index}>{line}</List.Item>
          ))}
          {lines.length > SHOWN && <List.Item>… and {lines.length - SHOWN} more.</List.Item>}
        </List>
      </ScrollArea.Autosize>
    </Alert>
  );
}
