// Logs at each level to each logger in its arguments, once for each line of its input.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.lttng.ust.agent.jul.LttngLogHandler;
import org.lttng.ust.agent.log4j.LttngLogAppender;

class agent_java {
    public static void main(String[] names) throws Exception {
        var handler = new LttngLogHandler();
        var appender = new LttngLogAppender();
        var loggers = new ArrayList<Logger>();
        var input = new BufferedReader(new InputStreamReader(System.in));

        for (String name : names) {
            var logger = Logger.getLogger(name);
            logger.setLevel(Level.ALL);
            logger.setUseParentHandlers(false);
            logger.addHandler(handler);
            loggers.add(logger);
            org.apache.log4j.Logger.getLogger(name).addAppender(appender);
        }
        for (String line; (line = input.readLine()) != null;) {
            for (Logger logger : loggers) {
                var other = org.apache.log4j.Logger.getLogger(logger.getName());
                logger.fine(line);
                logger.info(line);
                logger.severe(line);
                other.debug(line);
                other.info(line);
                other.error(line);
            }
            System.out.println("done");
        }
        // Closing the handlers would wait for a thread of the agent that sleeps for seconds.
        Runtime.getRuntime().halt(0);
    }
}
