/** One paged list to read. */
export interface Listing {
  type: string;
  namespace: string;
  apiVersion?: string;
  /** Absent where other applications' objects count too. */
  names?: string[];
  /** If the server refuses it, the run goes on, and the snapshot says what it lacks. */
  isOptional?: boolean;
  /** The cluster says so of a kind that no table here knows, whose objects were given a namespace. */
  isClusterScoped?: boolean;
}

export const listingKey = ({ type, namespace }: Listing): string => `${type} ${namespace}`;
