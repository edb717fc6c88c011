// What axe does not check. Each function gives a list of faults in words.
(() => {
  const CONTROLS =
    "a[href], button, input:not([type=hidden]), select, textarea, [tabindex]:not([tabindex='-1'])";
  const front = () =>
    [...document.querySelectorAll("[aria-modal=true], [role=menu]")].at(-1) ?? document.body;
  const all = (selector) =>
    [...front().querySelectorAll(selector)].filter(
      (each) => each.checkVisibility({ visibilityProperty: true }) && !each.closest("[inert]"),
    );
  const named = (each) =>
    `<${each.localName}> ${(each.ariaLabel || each.innerText || each.className).slice(0, 50)}`;
  const isTooWide = (each) => each.scrollWidth > each.clientWidth + 1;
  const overlap = (one, other) => {
    const [a, b] = [one, other].map((each) => each.getBoundingClientRect());
    const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
    return across > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  };

  function isCovered(control) {
    const isOnTop = () => {
      const [{ x, y, width, height }] = control.getClientRects();
      const top = document.elementFromPoint(x + width / 2, y + height / 2);
      return (
        !control.checkVisibility({ opacityProperty: true }) ||
        control.parentElement.contains(top) ||
        top?.closest("[role=tooltip], [data-position]")
      );
    };
    if (isOnTop()) return false;
    control.scrollIntoView({ block: "center" });
    return !isOnTop();
  }

  async function layout() {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const scrollsSideways = (each) =>
      isTooWide(each) && /auto|scroll/.test(getComputedStyle(each).overflowX);
    const panels = all(".floating");
    const faults = [
      ...(isTooWide(document.documentElement) ? ["the page scrolls sideways"] : []),
      ...all("div, main")
        .filter(scrollsSideways)
        .map((each) => `${named(each)} scrolls sideways`),
      ...all(
        ".mantine-Button-label, .mantine-Badge-label, .mantine-Tabs-tabLabel, .mantine-Group-root",
      )
        .filter(isTooWide)
        .map((each) => `${named(each)} is clipped`),
      ...all(CONTROLS)
        .filter(isCovered)
        .map((each) => `${named(each)} is covered or cut off`),
      ...panels.flatMap((one, index) =>
        panels
          .slice(index + 1)
          .filter((other) => overlap(one, other))
          .map((other) => `${named(one)} overlaps ${named(other)}`),
      ),
    ];
    for (const each of document.querySelectorAll("html, div")) each.scrollTop &&= 0;
    return faults;
  }

  function showsFocus(control) {
    const around = [
      control,
      control.nextElementSibling,
      control.parentElement,
      control.closest(".mantine-Input-input"),
    ];
    const look = () =>
      around
        .filter(Boolean)
        .map((each) => {
          const { outlineStyle, borderColor } = getComputedStyle(each);
          return [outlineStyle, borderColor];
        })
        .join();
    const stop = () =>
      document.getAnimations().forEach((each) => each instanceof CSSTransition && each.finish());
    control.blur();
    stop();
    const before = look();
    control.focus({ focusVisible: true, preventScroll: true });
    stop();
    return look() !== before;
  }

  function keyboard() {
    const propsOf = (each) => each[Object.keys(each).find((key) => key.startsWith("__reactProps"))];
    const isForPointersOnly = (each) =>
      propsOf(each)?.onClick &&
      !each.closest(`${CONTROLS}, label, [role=tab], [role=menuitem], [role=option]`) &&
      !each.parentElement.querySelector(CONTROLS) &&
      !each.ariaKeyShortcuts;
    const focused = document.activeElement;
    const kinds = new Map(
      all(CONTROLS)
        .filter((each) => !each.matches(":disabled, [tabindex='-1']"))
        .map((each) => [each.className, each]),
    );
    const faults = [
      ...(front().contains(focused) ? [] : ["the focus is behind the dialog or menu"]),
      ...all("*")
        .filter(isForPointersOnly)
        .map((each) => `${named(each)} needs a pointer`),
      ...[...kinds.values()]
        .filter((each) => !showsFocus(each))
        .map((each) => `${named(each)} shows no focus`),
    ];
    document.activeElement.blur();
    focused.focus({ preventScroll: true });
    return faults;
  }

  async function standards() {
    const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"];
    const modal = document.querySelector("[aria-modal=true]");
    const { violations } = await axe.run(modal ?? document, {
      runOnly: tags,
      resultTypes: ["violations"],
      preload: false,
    });
    return violations.map(
      ({ id, nodes }) =>
        `${id} (${nodes.length}): ${nodes[0].html.slice(0, 160)} ${nodes[0].any[0]?.message ?? ""}`,
    );
  }

  window.audit = { layout, keyboard, standards };
})();
