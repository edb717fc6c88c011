import { UnstyledButton } from "@mantine/core";

interface Props {
  classes: string[];
  counts: number[][];
  rowsAre: string;
  columnsAre: string;
  asShares?: boolean;
  onCell?(row: string, column: string): void;
}

/** A square table of counts, each cell shaded by its share of its row. */
export function Matrix({ classes, counts, rowsAre, columnsAre, asShares, onCell }: Props) {
  return (
    <table className="matrix" aria-label={`${rowsAre} against ${columnsAre}`}>
      <thead>
        <tr>
          <td />
          <th colSpan={classes.length} scope="colgroup">
            <b>{columnsAre}</b>
          </th>
        </tr>
        <tr>
          <th style={{ textAlign: "right" }}>
            <b>{rowsAre}</b>
          </th>
          {classes.map((name) => (
            <th key={name} scope="col" style={{ width: 104 }}>
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {counts.map((cells, row) => {
          const total = cells.reduce((sum, cell) => sum + cell, 0);
          return (
            <tr key={row}>
              <th scope="row">{classes[row]}</th>
              {cells.map((cell, column) => {
                const share = total ? cell / total : 0;
                const shareText = total ? `${(100 * share).toFixed(1)}%` : "–";
                const text = asShares ? shareText : cell.toLocaleString("en");
                const background = cell ? `rgb(8 81 156 / ${0.08 + 0.92 * share})` : "#f1f3f5";
                return (
                  <td key={column} style={{ background, color: share > 0.755 ? "white" : "black" }}>
                    {onCell && cell ? (
                      <UnstyledButton onClick={() => onCell(classes[row]!, classes[column]!)}>
                        {text}
                      </UnstyledButton>
                    ) : (
                      <span>{text}</span>
                    )}
                  </td>
                );
              })}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
