const MAX_PLACES_NAMED = 20;

/** What a document's text lacks, or may have wrong, and where. It becomes the `note` of a result. */
export class Notes {
  private readonly places = new Map<string, Set<string>>();

  /** `remark` is a sentence without its full stop. */
  add(remark: string, place?: string): void {
    const places = this.places.get(remark) ?? new Set();
    if (place) places.add(place);
    this.places.set(remark, places);
  }

  write(): string | undefined {
    const sentences = [...this.places].map(([remark, places]) =>
      places.size > 0 ? `${remark} (${listOf([...places])}).` : `${remark}.`,
    );
    return joinNotes(...sentences);
  }
}

export const PICTURES = 'Pictures are not read';
export const MEDIA = 'Sound and video are not read';
export const EMBEDDED_FILES = 'Embedded files are not read';

export function joinNotes(...notes: (string | undefined)[]): string | undefined {
  return notes.filter(Boolean).join(' ') || undefined;
}

/** A list that is short enough to go with every result. */
export function listOf(places: readonly (string | number)[]): string {
  return places.slice(0, MAX_PLACES_NAMED).join(', ') + (places.length > MAX_PLACES_NAMED ? ', …' : '');
}
