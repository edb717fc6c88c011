import { type CSSVariablesResolver, createTheme } from "@mantine/core";

/** Mantine returns the focus only from a dialog that stays mounted, and most of ours do not. */
function returnFocusOnClose() {
  const focused = document.activeElement as HTMLElement | null;
  const menuButton = focused?.closest("[role=menu]")?.getAttribute("aria-labelledby");
  const opener = menuButton ? document.getElementById(menuButton) : focused;
  return () =>
    queueMicrotask(() => {
      if (document.activeElement === document.body) opener?.focus({ preventScroll: true });
    });
}

/** Beside their button, so that a screen reader finds them in the same part of the page. */
const IN_PLACE = { withinPortal: false, floatingStrategy: "fixed" };

export const theme = createTheme({
  primaryColor: "violet",
  primaryShade: 8,
  respectReducedMotion: true,
  defaultRadius: "md",
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  headings: {
    fontWeight: "650",
    sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1.2rem" }, h3: { fontSize: "1rem" } },
  },
  components: {
    Badge: { defaultProps: { variant: "light", tt: "none", fw: 600 } },
    Loader: { defaultProps: { role: "img", "aria-label": "Loading" } },
    Modal: { defaultProps: { closeButtonProps: { "aria-label": "Close" } } },
    ModalHeader: { defaultProps: { component: "div" } },
    ModalBody: { defaultProps: { ref: returnFocusOnClose } },
    Menu: { defaultProps: { ...IN_PLACE, shadow: "md", withInitialFocusPlaceholder: false } },
    Combobox: { defaultProps: IN_PLACE },
    Popover: { defaultProps: IN_PLACE },
    Tooltip: {
      defaultProps: {
        ...IN_PLACE,
        openDelay: 300,
        withArrow: true,
        events: { hover: true, focus: true, touch: false },
      },
    },
    Paper: { defaultProps: { radius: "md" } },
  },
});

/** These stock colours are too faint to read. */
export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#5c636a",
    "--mantine-color-placeholder": "#6c757d",
    "--mantine-color-red-6": "#c92a2a",
    "--mantine-color-red-light-color": "#b02020",
    "--mantine-color-orange-9": "#b03a0b",
    "--mantine-color-yellow-9": "#8a5200",
    "--mantine-color-teal-9": "#07704f",
  },
  dark: {},
});
