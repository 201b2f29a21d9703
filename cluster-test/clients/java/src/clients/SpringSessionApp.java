package clients;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.descriptor.web.FilterDef;
import org.apache.tomcat.util.descriptor.web.FilterMap;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.session.data.redis.config.annotation.web.http.EnableRedisHttpSession;

/** A servlet behind Spring Session's default store. The package's doc.go describes its paths. */
final class SpringSessionApp extends HttpServlet {
  private static final String FILTER = "springSessionRepositoryFilter";

  @Configuration(proxyBeanMethods = false)
  @EnableRedisHttpSession
  static class Application {}

  static void serve(Address server, int port) throws LifecycleException {
    var spring = new AnnotationConfigApplicationContext();
    spring.registerBean(
        LettuceConnectionFactory.class,
        () -> new LettuceConnectionFactory(server.host(), server.port()));
    spring.register(Application.class);
    spring.refresh();

    var tomcat = new Tomcat();
    tomcat.setBaseDir("java/target/tomcat");
    tomcat.setPort(port);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    var site = tomcat.addContext("", null);
    Tomcat.addServlet(site, "app", new SpringSessionApp()).addMapping("/*");

    var filter = new FilterDef();
    filter.setFilterName(FILTER);
    filter.setFilter(spring.getBean(FILTER, Filter.class));
    site.addFilterDef(filter);
    var mapping = new FilterMap();
    mapping.setFilterName(FILTER);
    mapping.addURLPattern("/*");
    site.addFilterMap(mapping);

    tomcat.start();
    tomcat.getServer().await();
  }

  @Override
  protected void doGet(HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    String path = request.getPathInfo();
    var session = request.getSession(path.equals("/login"));
    if (session == null) {
      return;
    }
    if (path.equals("/login")) {
      session.setAttribute("user", "ada");
      session.setAttribute("visits", 0);
      response.getWriter().print(session.getId());
      return;
    }
    if (path.equals("/write")) {
      session.setAttribute("visits", (int) session.getAttribute("visits") + 1);
    }
    response.getWriter().print(session.getAttribute("user"));
  }
}
