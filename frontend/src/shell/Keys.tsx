import { Group, Kbd, Modal, Text } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { IconKeyboard } from "@tabler/icons-react";
import { useState } from "react";
import { IconButton } from "./IconButton";
import { shownKey } from "./words";

export interface Binding {
  /** A character or a key's name, after any of "Ctrl+" and "Shift+". */
  key: string;
  /** Without one, the key is left out of the list. */
  does?: string;
  repeats?: boolean;
  run(): void;
}

const TAKES_KEYS =
  "input:not([type=radio], [type=checkbox]), textarea, select, [role=dialog], [role=menu]";
const TAKES_ARROWS = "[role=slider], [role=tab], input";

function nameOf(event: KeyboardEvent): string {
  // By place, not by character: Shift changes a digit's character, and some layouts need it.
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  const isTyped = event.key.length === 1 && (event.altKey || "[]?".includes(event.key));
  if (isTyped && !/[a-z\d]/i.test(event.key)) return event.key;
  const isSign = !digit && event.key.length === 1 && !/\p{L}/u.test(event.key);
  const key = digit ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  return `${event.altKey ? "Alt+" : ""}${control}${event.shiftKey && !isSign ? "Shift+" : ""}${key}`;
}

/** Binds a screen's keys, and is the button that lists them. */
export function Keys({ bindings }: { bindings: Binding[] }) {
  const [isOpen, setOpen] = useState(false);
  useWindowEvent("keydown", (event) => {
    const target = event.target instanceof Element ? event.target : document.body;
    const name = nameOf(event);
    const isTaken =
      target.closest(TAKES_KEYS) ||
      document.querySelector("[aria-modal=true]") ||
      (name.includes("Arrow") && target.closest(TAKES_ARROWS)) ||
      (name === "Enter" && target.closest("button:focus-visible, a:focus-visible"));
    if (isTaken) return;
    if (name === "?") return setOpen(true);
    const binding = bindings.find((each) => each.key === name);
    if (!binding) return;
    event.preventDefault();
    if (binding.repeats || !event.repeat) binding.run();
  });
  return (
    <>
      <IconButton title="Keys" shortcut="?" icon={IconKeyboard} onClick={() => setOpen(true)} />
      <Modal opened={isOpen} onClose={() => setOpen(false)} title="Keys" size={980}>
        <div style={{ columnWidth: 270, columnGap: 28 }}>
          {bindings
            .filter((each) => each.does && each === bindings.find(({ key }) => key === each.key))
            .map(({ key, does }) => (
              <Group
                key={key}
                justify="space-between"
                wrap="nowrap"
                pb={5}
                style={{ breakInside: "avoid" }}
              >
                <Text size="sm">{does}</Text>
                <Kbd>{shownKey(key)}</Kbd>
              </Group>
            ))}
        </div>
      </Modal>
    </>
  );
}
