// Tunes to start from, all in the public domain. A note is its name and its length in eighths, and
// "-" is a rest.

/** @typedef {{name: string, metre: string, bars: number, tempo: number, notes: string}} Tune */

/** @type {Tune[]} */
export const tunes = [
  {
    name: "Frère Jacques",
    metre: "4/4",
    bars: 8,
    tempo: 100,
    notes: `G4:2 A4:2 B4:2 G4:2  G4:2 A4:2 B4:2 G4:2  B4:2 C5:2 D5:4  B4:2 C5:2 D5:4
            D5:1 E5:1 D5:1 C5:1 B4:2 G4:2  D5:1 E5:1 D5:1 C5:1 B4:2 G4:2
            G4:2 D4:2 G4:4  G4:2 D4:2 G4:4`,
  },
  {
    name: "Ode to Joy",
    metre: "4/4",
    bars: 8,
    tempo: 100,
    notes: `B4:2 B4:2 C5:2 D5:2  D5:2 C5:2 B4:2 A4:2  G4:2 G4:2 A4:2 B4:2  B4:3 A4:1 A4:4
            B4:2 B4:2 C5:2 D5:2  D5:2 C5:2 B4:2 A4:2  G4:2 G4:2 A4:2 B4:2  A4:3 G4:1 G4:4`,
  },
  {
    name: "Amazing Grace",
    metre: "3/4",
    bars: 16,
    tempo: 90,
    notes: `-:4 D4:2  G4:4 B4:1 G4:1  B4:4 A4:2  G4:4 E4:2  D4:4 D4:2  G4:4 B4:1 G4:1  B4:4 A4:2
            D5:10 B4:2  D5:3 B4:1 D5:1 B4:1  G4:4 D4:2  E4:3 G4:1 G4:1 E4:1  D4:4 D4:2
            G4:4 B4:1 G4:1  B4:4 A4:2  G4:6`,
  },
  {
    name: "Au clair de la lune",
    metre: "4/4",
    bars: 8,
    tempo: 100,
    notes: `G4:2 G4:2 G4:2 A4:2  B4:4 A4:4  G4:2 B4:2 A4:2 A4:2  G4:8
            G4:2 G4:2 G4:2 A4:2  B4:4 A4:4  G4:2 B4:2 A4:2 A4:2  G4:8`,
  },
];
