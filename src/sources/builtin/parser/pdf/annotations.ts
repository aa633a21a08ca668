/** Writes what lies over a PDF's page and is no part of its text: forms' values, comments and links. */

/** An annotation as PDF.js gives it. */
export interface Annotation {
  subtype?: string;
  contentsObj?: { str: string };
  url?: string;
  fieldName?: string;
  /** A field's label for screen readers, which is clearer than its name. */
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  checkBox?: boolean;
  /** The value that a check box has when it is ticked. */
  exportValue?: string;
  options?: { exportValue: string; displayValue: string }[];
  hidden?: boolean;
  password?: boolean;
}

/** These change what a page says, in a way that its text does not show. */
const MARKS = new Set(['StrikeOut', 'Redact', 'Ink', 'Stamp', 'Caret']);
/** These hold files. */
const FILES = new Set(['FileAttachment', 'Sound', 'Movie', 'Screen', 'RichMedia', '3D']);

export function hasMarks(annotations: readonly Annotation[]): boolean {
  return annotations.some(({ subtype = '' }) => MARKS.has(subtype));
}

export function hasFiles(annotations: readonly Annotation[]): boolean {
  return annotations.some(({ subtype = '' }) => FILES.has(subtype));
}

/** A line for each. The buttons of one choice, and a link that wraps, would otherwise repeat. */
export function linesOfAnnotations(annotations: readonly Annotation[], pageText: string): string[] {
  const lines = annotations.map((annotation) => {
    const { subtype, contentsObj, url, fieldName, alternativeText, hidden, password } = annotation;
    if (subtype === 'Link') return url && !pageText.includes(url) ? `[Link] ${url}` : '';
    if (subtype === 'Widget') {
      const value = hidden || password ? '' : valueOfField(annotation);
      return value === '' ? '' : `[Field] ${alternativeText || fieldName}: ${value}`;
    }
    // A pop-up shows the text of another annotation.
    return subtype !== 'Popup' && contentsObj?.str ? `[Comment] ${contentsObj.str}` : '';
  });
  return [...new Set(lines)].filter(Boolean);
}

function valueOfField({ fieldValue, checkBox, exportValue, options }: Annotation): string {
  if (checkBox) return fieldValue === exportValue ? '☒' : '☐';
  const values = [fieldValue ?? []].flat();
  return values.map((value) => options?.find((one) => one.exportValue === value)?.displayValue ?? value).join(', ');
}
